#pragma once

#include <cstdint>

namespace frametap::explain {

// How often something holds in each group, out of the calls in which it could be judged.
struct Contingency {
  // The likelihood-ratio statistic, or zero unless it holds more often among the chosen.
  double Strength() const;

  // The logarithm of Fisher's one-sided p: the chance of so many matches among the chosen, or
  // more, were the groups drawn at random.
  double LogChance() const;

  // With enough calls even a slight lean is no chance, but nobody would call it the cause.
  bool IsMarked() const;

  bool IsPerfect() const { return chosen == chosen_judged && others == 0; }

  uint32_t chosen = 0;
  uint32_t chosen_judged = 0;
  uint32_t others = 0;
  uint32_t others_judged = 0;
};

}  // namespace frametap::explain
