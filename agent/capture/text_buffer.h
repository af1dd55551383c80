#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace frametap::capture {

// Builds text in a caller's fixed buffer. What does not fit is dropped, and noted.
class TextBuffer {
 public:
  explicit TextBuffer(std::span<char> buffer) : buffer_(buffer) {}

  std::string_view text() const { return {buffer_.data(), size_}; }
  size_t room() const { return buffer_.size() - size_; }
  bool overflowed() const { return overflowed_; }
  void Clear() { size_ = 0; }

  // Whether that much more will fit. If not, it counts as an overflow.
  bool Expect(size_t size) {
    overflowed_ |= size > room();
    return !overflowed_;
  }

  TextBuffer& Add(std::string_view text) {
    if (!Expect(text.size())) text = text.substr(0, room());
    std::ranges::copy(text, buffer_.data() + size_);
    size_ += text.size();
    return *this;
  }

  // With zeros in front, up to `width` digits.
  template <typename Integer>
  TextBuffer& AddNumber(Integer number, ptrdiff_t width = 0, int base = 10) {
    char digits[24];
    const char* end = std::to_chars(digits, std::end(digits), number, base).ptr;
    for (ptrdiff_t count = end - digits; count < width; ++count) Add("0");
    return Add({digits, end});
  }

 private:
  std::span<char> buffer_;
  size_t size_ = 0;
  bool overflowed_ = false;
};

}  // namespace frametap::capture
