// ClickHouse's RowBinary format, for tables in which every number outside an array has 64 bits.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace frametap::clickhouse {

static_assert(std::endian::native == std::endian::little);

class RowWriter {
 public:
  template <typename... Column>
  void Add(const Column&... columns) {
    (Put(columns), ...);
  }

  size_t size() const { return bytes_.size(); }
  std::string Take() { return std::exchange(bytes_, {}); }

 private:
  template <typename Column>
  void Put(const Column& column) {
    if constexpr (std::integral<Column> || std::is_enum_v<Column>) {
      const auto wide = static_cast<uint64_t>(column);
      bytes_.append(reinterpret_cast<const char*>(&wide), sizeof wide);
    } else if constexpr (std::convertible_to<Column, std::string_view>) {
      PutLength(std::string_view(column).size());
      bytes_ += column;
    } else {
      using Item = std::ranges::range_value_t<Column>;
      PutLength(column.size());
      if constexpr (std::is_arithmetic_v<Item>) {
        bytes_.append(reinterpret_cast<const char*>(column.data()), column.size() * sizeof(Item));
      } else {
        for (const Item& item : column) Put(item);
      }
    }
  }

  void PutLength(size_t length) {
    for (; length >= 0x80; length >>= 7) bytes_ += static_cast<char>(length | 0x80);
    bytes_ += static_cast<char>(length);
  }

  std::string bytes_;
};

// These take a column from the front of `bytes`, and give false if it is not all there.
template <typename Number>
  requires(std::is_arithmetic_v<Number> && sizeof(Number) == 8)
bool TakeColumn(std::string_view& bytes, Number& number) {
  if (bytes.size() < sizeof number) return false;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  bytes.remove_prefix(sizeof number);
  return true;
}

inline bool TakeColumn(std::string_view& bytes, std::string_view& text) {
  uint64_t length = 0;
  for (int shift = 0;; shift += 7) {
    if (bytes.empty() || shift >= 64) return false;
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    length |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  if (bytes.size() < length) return false;
  text = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return true;
}

}  // namespace frametap::clickhouse
