#pragma once

#include <random>

#include "agent/uplink/call_tree.h"
#include "frametap/v1/profile.pb.h"

namespace frametap::uplink {

// Multiplies whole numbers, rounding up or down at random so that sums of small ones are not
// biased.
class Scaler {
 public:
  Scaler(double factor, std::minstd_rand& random) : factor_(factor), random_(&random) {}

  uint64_t operator()(uint64_t value) const;

 private:
  double factor_;
  std::minstd_rand* random_;
};

// Fills `profile`'s table and tree. `counts` scales counts; `times` turns ticks into scaled ns.
// The lightest paths past kMaxWindowNodes are summed as "(other)" under their nearest kept node.
void BuildProfile(const CallTree& tree, Scaler counts, Scaler times, v1::Profile& profile);

// Adds the sampling variances to a window of which only part was recorded. One spell shows nothing
// of that, so it is judged by how the window differs from the one before, which may be null.
void AddVariances(const v1::Profile* before, v1::Profile& profile);

// Makes `profile` a guess at another stretch of time, in which nothing was recorded.
void Extrapolate(Scaler scale, v1::Profile& profile);

}  // namespace frametap::uplink
