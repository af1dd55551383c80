#include "server/query/explain/clocks.h"

#include <algorithm>
#include <compare>
#include <numeric>

#include "absl/strings/ascii.h"
#include "proto/model/value_display.h"

namespace frametap::explain {
namespace {

// Calls this share of the whole apart are compared, since threads jumble close ones.
constexpr size_t kLags = 20;
constexpr size_t kFewestMoves = 5;
constexpr double kOneWay = 0.95;

constexpr std::string_view kTimeWords[] = {"at",  "clock", "created", "date",      "epoch",
                                           "now", "time",  "ts",      "timestamp", "updated"};
constexpr std::string_view kSerialWords[] = {"counter", "id",       "idx",    "index",
                                             "no",      "nonce",    "number", "seq",
                                             "serial",  "sequence", "offset"};

bool HasWord(std::string_view name, std::span<const std::string_view> words) {
  std::string word;
  for (size_t at = 0; at <= name.size(); ++at) {
    const char next = at < name.size() ? name[at] : '_';
    const bool hump = at > 0 && absl::ascii_isupper(next) && absl::ascii_islower(name[at - 1]);
    if (hump || !absl::ascii_isalpha(next)) {
      if (std::ranges::count(words, word) > 0) return true;
      word.clear();
    }
    if (absl::ascii_isalpha(next)) word += absl::ascii_tolower(next);
  }
  return false;
}

// In seconds, or in one of their thousandths, from 2001 to 2096.
bool IsUnixTime(double number) {
  while (number >= 1e12) number /= 1000;
  return number >= 1e9 && number < 4e9;
}

bool StartsWithDate(std::string_view text) {
  return text.size() >= 10 && absl::ascii_isdigit(text[0]) && text[4] == '-' && text[7] == '-';
}

}  // namespace

ClockDetector::ClockDetector(const PathIndex& index)
    : index_(index), rows_in_order_(index.rows().size()) {
  std::iota(rows_in_order_.begin(), rows_in_order_.end(), 0);
  std::ranges::sort(rows_in_order_, {}, [&rows = index.rows()](uint32_t row) {
    return std::pair(rows[row]->agent_id, rows[row]->start_unix_ns);
  });
}

bool ClockDetector::OnlyTellsTime(const Claim& claim) const {
  if (claim.aspect == Aspect::kPresence || claim.aspect == Aspect::kType) return false;
  const Sighting& operand = *claim.operands.front();
  // A container that only grows is a leak, which is a cause.
  if (operand.kind >= ValueKind::kList) return false;
  const std::string_view name = claim.node->step.value_or(StepView()).text;
  const bool is_time = HasWord(name, kTimeWords) || IsUnixTime(operand.Number().value_or(0)) ||
                       StartsWithDate(index_.ValueOf(operand).text);
  // One value of an id, such as a customer's, can be a cause. So can a true limit on a number that
  // happens to rise, but then it leaves no call on the wrong side.
  const bool is_suspect = is_time || (claim.aspect != Aspect::kValue &&
                                      (HasWord(name, kSerialWords) || !claim.counts.IsPerfect()));
  return is_suspect && MovesOneWay(claim);
}

bool ClockDetector::MovesOneWay(const Claim& claim) const {
  std::vector<const Sighting*> by_row(index_.rows().size());
  for (const Sighting& sighting : claim.node->sightings) {
    if (sighting.has_identity) by_row[sighting.row] = &sighting;
  }
  const auto compare = [&](const Sighting& a, const Sighting& b) -> std::partial_ordering {
    if (claim.aspect == Aspect::kLength) return a.length <=> b.length;
    if (a.Number() || b.Number()) return a.Number() <=> b.Number();
    return index_.ValueOf(a).text <=> index_.ValueOf(b).text;
  };
  size_t rises = 0;
  size_t falls = 0;
  std::vector<const Sighting*> series;
  for (size_t at = 0; at < rows_in_order_.size(); ++at) {
    const uint32_t row = rows_in_order_[at];
    if (by_row[row] != nullptr) series.push_back(by_row[row]);
    if (at + 1 < rows_in_order_.size() &&
        index_.rows()[rows_in_order_[at + 1]]->agent_id == index_.rows()[row]->agent_id) {
      continue;
    }
    const size_t lag = series.size() / kLags + 1;
    for (size_t later = lag; later < series.size(); ++later) {
      const std::partial_ordering order = compare(*series[later - lag], *series[later]);
      rises += std::is_lt(order) ? 1 : 0;
      falls += std::is_gt(order) ? 1 : 0;
    }
    series.clear();
  }
  const size_t moves = rises + falls;
  return moves >= kFewestMoves &&
         static_cast<double>(std::max(rises, falls)) >= kOneWay * static_cast<double>(moves);
}

}  // namespace frametap::explain
