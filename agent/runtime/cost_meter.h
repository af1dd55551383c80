#pragma once

#include <cstdint>

#include "agent/runtime/budget.h"

namespace frametap::runtime {

// Adds up what recording calls costs. The CPU time of the uplink and of the control thread is
// measured. That of the hooks cannot be, short of doubling it, so it is modelled from the words
// that they write. Needs the GIL.
class CostMeter {
 public:
  CostMeter();

  void CountSpell() { ++spells_; }
  void CountOther(int64_t cpu_ns) { other_ns_ += cpu_ns; }

  struct Reading {
    Budget::Usage usage;
    // The part of the recorded time in which the application would otherwise have got work done.
    double displaced_ns;
  };
  // Since the last reading.
  Reading Read(int64_t elapsed_ns, int64_t recorded_ns);

  // The count of words written at which calls will have cost this much more.
  uint64_t WordsAfterSpending(double cost_ns) const;

 private:
  double HookNsPerWord() const;

  double clock_read_ns_;
  double cold_factor_ = 1.5;  // Until there has been a reading.
  uint64_t words_;
  uint64_t reader_cpu_ns_ = 0;
  int64_t process_cpu_ns_;
  int64_t other_ns_ = 0;
  int spells_ = 0;
};

}  // namespace frametap::runtime
