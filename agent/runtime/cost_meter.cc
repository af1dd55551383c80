#include "agent/hook/stream.h"

#include "agent/runtime/cost_meter.h"

#include <algorithm>
#include <utility>

#include "agent/buffer/clock.h"
#include "agent/cpython/evaluator.h"
#include "agent/hook/output.h"

namespace frametap::runtime {
namespace {

using buffer::ReadClockNs;

// Per word, which is half a call, and apart from reading the clock. See docs/performance.md.
constexpr double kHookNs = cpython::kEvaluatorSeesEveryCall ? 8 : 16;
constexpr double kFoldNs = 6;
// Those figures are for a tight loop. The more work lies between two words, the less of the hook
// is left in the caches and the branch predictor: this much work doubles its cost.
constexpr double kDoublingNs = 500;
constexpr double kMostColdFactor = 2.5;
// CPython has to specialise or instrument the running code again as a spell starts and ends.
constexpr double kSpellNs = 1'000'000;
// Call sites that failed to specialise during a spell wait a long time before they try again.
constexpr double kSlowdownBetweenSpells = cpython::kSpecialisesCalls ? 0.006 : 0;

// This differs threefold between machines, and is most of a hook's cost.
double MeasureClockRead() {
  constexpr int kReads = 64;
  int64_t best = INT64_MAX;
  for (int round = 0; round < 4; ++round) {
    const int64_t start = ReadClockNs(CLOCK_MONOTONIC);
    for (int read = 1; read < kReads; ++read) buffer::Ticks();
    best = std::min(best, ReadClockNs(CLOCK_MONOTONIC) - start);
  }
  return static_cast<double>(best) / kReads;
}

}  // namespace

CostMeter::CostMeter()
    : clock_read_ns_(MeasureClockRead()),
      words_(hook::ThisStream().WordsWritten()),
      process_cpu_ns_(ReadClockNs(CLOCK_PROCESS_CPUTIME_ID)) {}

CostMeter::Reading CostMeter::Read(int64_t elapsed_ns, int64_t recorded_ns) {
  const auto advance = [](auto& last, auto now) {
    return static_cast<double>(std::max(now, last)) - static_cast<double>(std::exchange(last, now));
  };
  const double words = advance(words_, hook::ThisStream().WordsWritten());
  const double reader_ns = advance(reader_cpu_ns_, hook::output->header().reader_cpu_ns.load());
  const double process_ns = advance(process_cpu_ns_, ReadClockNs(CLOCK_PROCESS_CPUTIME_ID));
  // A process with time to spare does the same work, later. A saturated one does less.
  const double busy = std::min(process_ns / static_cast<double>(elapsed_ns + 1), 1.0);
  if (words > 0) {
    const double work_ns = busy * static_cast<double>(recorded_ns) / words;
    cold_factor_ = std::min(1 + work_ns / kDoublingNs, kMostColdFactor);
  }
  const double hook_ns = words * HookNsPerWord();
  const double between_spells_ns =
      spells_ > 0 ? busy * static_cast<double>(elapsed_ns - recorded_ns) : 0;
  const double fixed_ns = std::exchange(spells_, 0) * kSpellNs +
                          between_spells_ns * kSlowdownBetweenSpells +
                          static_cast<double>(std::exchange(other_ns_, 0));
  return {.usage = {.elapsed_ns = elapsed_ns,
                    .recorded_ns = recorded_ns,
                    .call_cost_ns = hook_ns + words * kFoldNs,
                    .cost_ns = hook_ns + reader_ns + fixed_ns},
          .displaced_ns = hook_ns * busy};
}

uint64_t CostMeter::WordsAfterSpending(double cost_ns) const {
  return words_ + static_cast<uint64_t>(cost_ns / (HookNsPerWord() + kFoldNs));
}

double CostMeter::HookNsPerWord() const { return cold_factor_ * (clock_read_ns_ + kHookNs); }

}  // namespace frametap::runtime
