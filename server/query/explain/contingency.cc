#include "server/query/explain/contingency.h"

#include <cmath>

namespace frametap::explain {
namespace {

constexpr double kMarkedDifference = 0.15;
// A cause of only some of the chosen calls still counts, if it is far rarer among the others.
constexpr double kLeastShare = 0.05;
constexpr double kMarkedRatio = 5;

double XLogX(double x) { return x == 0 ? 0 : x * std::log(x); }

double LogFactorial(double n) {
  int sign = 0;
  return lgamma_r(n + 1, &sign);  // std::lgamma writes to a global.
}

double LogChoose(double n, double k) {
  return LogFactorial(n) - LogFactorial(k) - LogFactorial(n - k);
}

bool Leans(const Contingency& table) {
  return uint64_t{table.chosen} * table.others_judged >
         uint64_t{table.others} * table.chosen_judged;
}

}  // namespace

double Contingency::Strength() const {
  if (!Leans(*this)) return 0;
  const double all = chosen_judged + others_judged;
  const double matches = chosen + others;
  return 2 * (XLogX(chosen) + XLogX(chosen_judged - chosen) + XLogX(others) +
              XLogX(others_judged - others) + XLogX(all) - XLogX(chosen_judged) -
              XLogX(others_judged) - XLogX(matches) - XLogX(all - matches));
}

double Contingency::LogChance() const {
  if (!Leans(*this)) return 0;
  // The tail, as a multiple of its first term.
  double tail = 1;
  double term = 1;
  for (uint32_t a = chosen, b = others; a < chosen_judged && b > 0 && term > 1e-9; ++a, --b) {
    term *= static_cast<double>(chosen_judged - a) / (a + 1) * b / (others_judged - b + 1);
    tail += term;
  }
  return LogChoose(chosen_judged, chosen) + LogChoose(others_judged, others) -
         LogChoose(chosen_judged + others_judged, chosen + others) + std::log(tail);
}

bool Contingency::IsMarked() const {
  if (!Leans(*this)) return false;
  const double ours = static_cast<double>(chosen) / chosen_judged;
  const double theirs = static_cast<double>(others) / others_judged;
  return ours - theirs >= kMarkedDifference ||
         (ours >= kLeastShare && ours >= kMarkedRatio * theirs);
}

}  // namespace frametap::explain
