#include "proto/model/suggest.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "proto/model/ascii.h"

namespace frametap {
namespace {

// Nobody types a longer name, and comparing takes quadratic time.
constexpr size_t kMaxNameBytes = 256;
constexpr size_t kMinPartBytes = 3;

// Insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// Misspellings rank ahead of parts. Nothing if the two are unrelated.
std::optional<size_t> Remoteness(std::string_view a, std::string_view b) {
  const size_t allowed = std::clamp<size_t>(a.size() / 3, 1, 3);
  if (a.size() > b.size()) std::swap(a, b);
  const size_t extra = b.size() - a.size();
  if (extra <= allowed) {
    if (const size_t distance = EditDistance(a, b); distance <= allowed) return distance;
  }
  if (a.size() >= kMinPartBytes && b.contains(a)) return allowed + extra;
  return std::nullopt;
}

}  // namespace

std::vector<std::string> NearNames(std::string_view name, std::span<const std::string> known,
                                   size_t limit) {
  if (name.size() > kMaxNameBytes) return {};
  const std::string lower = ascii::Lower(name);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const std::string& candidate : known) {
    if (const auto rank = Remoteness(lower, ascii::Lower(candidate))) {
      ranked.emplace_back(*rank, candidate);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  for (const auto& [rank, candidate] : ranked) {
    if (names.size() == limit) break;
    if (names.empty() || names.back() != candidate) names.emplace_back(candidate);
  }
  return names;
}

std::string DidYouMean(std::string_view name, std::span<const std::string> known) {
  std::string text;
  for (const std::string& near : NearNames(name, known)) {
    text += text.empty() ? "did you mean " : " or ";
    text += ascii::Excerpt(near, kMaxNameBytes);
  }
  return text.empty() ? text : text + "?";
}

}  // namespace frametap
