#include "server/store/snapshot_id.h"

#include "absl/strings/ascii.h"

namespace frametap {
namespace {

constexpr std::string_view kDigits = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr size_t kKeyDigits = 11;
constexpr size_t kMaxIndexDigits = 6;

std::string ToDigits(uint64_t value, size_t width) {
  std::string text;
  for (; value != 0 || text.size() < width; value /= 32) text.insert(0, 1, kDigits[value % 32]);
  return text;
}

std::optional<uint64_t> FromDigits(std::string_view text) {
  uint64_t value = 0;
  for (const char letter : text) {
    const size_t digit = kDigits.find(absl::ascii_tolower(letter));
    if (digit == std::string_view::npos) return std::nullopt;
    value = value * 32 + digit;
  }
  return value;
}

}  // namespace

uint64_t BatchKey(uint64_t agent_id, uint64_t sequence) {
  return Scramble(Scramble(agent_id) + sequence) >> (64 - 5 * kKeyDigits);
}

std::string FormatSnapshotId(SnapshotId id) {
  return ToDigits(id.batch_key, kKeyDigits) + ToDigits(id.index, 1);
}

std::optional<SnapshotId> ParseSnapshotId(std::string_view text) {
  if (text.size() <= kKeyDigits || text.size() > kKeyDigits + kMaxIndexDigits) return std::nullopt;
  const std::optional<uint64_t> key = FromDigits(text.substr(0, kKeyDigits));
  const std::optional<uint64_t> index = FromDigits(text.substr(kKeyDigits));
  if (!key || !index) return std::nullopt;
  return SnapshotId{.batch_key = *key, .index = static_cast<uint32_t>(*index)};
}

}  // namespace frametap
