// Writes a list of named value trees (value_format.h) into a fixed span, without allocating.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "proto/model/value_format.h"

namespace frametap {

// Values are written depth first. A write that does not fit changes nothing and returns false.
//
//   ValueWriter writer(buffer);
//   const auto list = writer.OpenList();
//   writer.Integer({StepView::Attr("qty"), ValueKind::kInt}, 2);
//   writer.Close(list, 1);
class ValueWriter {
 public:
  // A container whose children are being written. False if it did not fit.
  struct Container {
    explicit operator bool() const { return node != nullptr; }

    char* node = nullptr;
    char* children = nullptr;
  };

  // More than any node takes, beside its step's text, its type and its own text.
  static constexpr size_t kNodeOverhead = 32;

  explicit ValueWriter(std::span<std::byte> out)
      : begin_(reinterpret_cast<char*>(out.data())), next_(begin_), end_(begin_ + out.size()) {}

  size_t size() const { return next_ - begin_; }
  size_t room() const { return end_ - next_; }
  // The size that writing stops at: at least size(), at most the span's.
  size_t limit() const { return end_ - begin_; }
  void set_limit(size_t limit) { end_ = begin_ + limit; }

  // How much text a node with this head has room for.
  size_t RoomForText(const ValueHead& head) const {
    return room() - std::min(room(), kNodeOverhead + head.step.text.size() + head.type.size());
  }

  // Starts a list. Close it as any container, with the true number of its trees.
  Container OpenList() {
    if (room() <= kNodeOverhead) return {};
    *next_++ = value_format::kVersion;
    return Open({.kind = ValueKind::kObject});
  }

  bool Empty(const ValueHead& head) { return Head(head, Layout::kEmpty, 0); }

  bool Integer(const ValueHead& head, int64_t number) {
    if (!Head(head, Layout::kInteger, 0)) return false;
    next_ = Varint(static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63), next_);
    return true;
  }

  bool Real(const ValueHead& head, double number) {
    if (!Head(head, Layout::kReal, 0)) return false;
    std::memcpy(next_, &number, sizeof number);
    next_ += sizeof number;
    return true;
  }

  // `length` is the true length of what `text` was taken from.
  bool Text(const ValueHead& head, std::string_view text, uint64_t length) {
    if (!Head(head, Layout::kText, text.size())) return false;
    next_ = Sized(text, Varint(length, next_));
    return true;
  }

  // The same, but the caller fills in the `size` bytes of text. Null if they do not fit.
  char* ReserveText(const ValueHead& head, size_t size, uint64_t length) {
    if (!Head(head, Layout::kText, size)) return nullptr;
    char* const text = Varint(size, Varint(length, next_));
    next_ = text + size;
    return text;
  }

  Container Open(const ValueHead& head) {
    char* const node = next_;
    if (!Head(head, Layout::kChildren, 0)) return {};
    next_ += 2 * sizeof(uint32_t);
    return {node, next_};
  }

  // Adds whole nodes that are already encoded. They may lie further on in the same span.
  bool Append(std::string_view nodes) {
    if (nodes.size() > room()) return false;
    std::memmove(next_, nodes.data(), nodes.size());
    next_ += nodes.size();
    return true;
  }

  // `length` is the true number of children; `omission` says why fewer were written.
  void Close(Container container, uint64_t length, Omission omission = Omission::kNone) {
    const uint32_t sizes[] = {static_cast<uint32_t>(std::min<uint64_t>(length, UINT32_MAX)),
                              static_cast<uint32_t>(next_ - container.children)};
    std::memcpy(container.children - sizeof sizes, sizes, sizeof sizes);
    container.node[2] = static_cast<char>(container.node[2] | static_cast<char>(omission));
  }

 private:
  using Layout = value_format::Layout;

  // These take and return the position, since a store through `char*` would reload `next_`.
  static char* Varint(uint64_t number, char* out) {
    for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
    *out++ = static_cast<char>(number);
    return out;
  }

  static char* Sized(std::string_view text, char* out) {
    const size_t size = text.size();
    const char* const from = text.data();
    out = Varint(size, out);
    // Most texts are short: two overlapping moves beat a call.
    if (size > 16) {
      std::memcpy(out, from, size);
    } else if (size >= 8) {
      std::memcpy(out, from, 8);
      std::memcpy(out + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
      std::memcpy(out, from, 4);
      std::memcpy(out + size - 4, from + size - 4, 4);
    } else if (size > 0) {
      out[0] = from[0];
      out[size / 2] = from[size / 2];
      out[size - 1] = from[size - 1];
    }
    return out + size;
  }

  [[gnu::always_inline]] bool Head(const ValueHead& head, Layout layout, size_t text_size) {
    using namespace value_format;  // NOLINT(google-build-using-namespace)
    const StepView step = head.step;
    const std::string_view type = head.type;
    if (kNodeOverhead + step.text.size() + type.size() + text_size > room()) return false;
    const int form = static_cast<int>(layout) | static_cast<int>(step.form) << kStepShift |
                     (type.empty() ? 0 : kHasType);
    const int gaps = static_cast<int>(head.omission) | static_cast<int>(head.redaction)
                                                           << kRedactionShift;
    char* out = next_;
    *out++ = static_cast<char>(head.kind);
    *out++ = static_cast<char>(form);
    *out++ = static_cast<char>(gaps);
    if (HasIndex(step.form)) out = Varint(static_cast<uint32_t>(step.index), out);
    if (HasText(step.form)) out = Sized(step.text, out);
    if (!type.empty()) out = Sized(type, out);
    next_ = out;
    return true;
  }

  char* begin_;
  char* next_;
  char* end_;
};

}  // namespace frametap
