// fold_bench FILE: folds the calls in FILE (int32: a function's number for a call, zero for a
// return), and prints the ns per call of the floor, of the folder, and of the folder with raw
// events.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <vector>

#include "agent/buffer/clock.h"
#include "agent/buffer/layout.h"
#include "agent/uplink/call_reporter.h"

namespace frametap::uplink {
namespace {

using buffer::Kind;
using Words = std::vector<uint64_t>;

constexpr int kRounds = 60;

// The least that a fold can do: a stack, and a count and a time for each function. No paths and no
// histograms.
class Floor {
 public:
  explicit Floor(size_t functions) : sums_(functions + 1), stack_(100'000) {}

  void Fold(const Words& words) {
    uint64_t* top = stack_.data();
    for (const uint64_t word : words) {
      if (buffer::KindOf(word) == Kind::kCall) {
        *++top = word;
      } else {
        CallTree::Sums& sums = sums_[buffer::OperandOf(*top)];
        ++sums.calls;
        sums.self_ticks += (word >> buffer::kTimeShift) - (*top-- >> buffer::kTimeShift);
      }
    }
  }

 private:
  std::vector<CallTree::Sums> sums_;
  Words stack_;
};

class Process {
 public:
  Process(const FunctionTable& functions, uint64_t recording_id)
      : reporter_(functions, scale_, 1, batch_), recording_id_(recording_id) {
    WriteEdge(1);
  }

  void Fold(const Words& words) {
    for (size_t at = 0; at < words.size(); at += buffer::kChunkWords) {
      reporter_.Read(
          std::span(words).subspan(at, std::min<size_t>(buffer::kChunkWords, words.size() - at)),
          thread_);
    }
  }

  void WriteEdge(uint64_t ticks) {
    const buffer::Edge edge{
        .ticks = ticks, .recording_id = recording_id_, .recording = 1, .ends_window = 1};
    Words words(1 + sizeof edge / sizeof(uint64_t), buffer::Head(Code(Kind::kEdge), ticks));
    std::memcpy(&words[1], &edge, sizeof edge);
    reporter_.Read(words, thread_);
    batch_.Clear();
  }

 private:
  TickScale scale_{0, 1'000'000'000, 3.0};
  v1::Batch batch_;
  CallReporter reporter_;
  uint64_t recording_id_;
  uint64_t thread_ = 1;
};

template <typename Work>
void KeepBest(int64_t& best_ns, Work work) {
  const int64_t start_ns = buffer::ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
  work();
  best_ns = std::min(best_ns, buffer::ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

void Run(const std::vector<uint32_t>& events) {
  FunctionTable functions;
  const uint32_t count = std::ranges::max(events);
  for (uint32_t number = 1; number <= count; ++number) {
    functions.Add({.kind = buffer::FunctionKind::kPlain}, std::to_string(number), "");
  }
  Floor floor(count);
  Process folded(functions, 0);
  Process raw(functions, 1);
  std::array<int64_t, 3> best_ns = {INT64_MAX, INT64_MAX, INT64_MAX};
  std::minstd_rand random(1);
  uint64_t ticks = 2;
  for (int round = 0; round < kRounds; ++round) {
    Words words;
    for (const uint32_t event : events) {
      ticks += 10 + random() % 40;
      words.push_back(buffer::Head(Code(event != 0 ? Kind::kCall : Kind::kReturn, event), ticks));
    }
    KeepBest(best_ns[0], [&] { floor.Fold(words); });
    KeepBest(best_ns[1], [&] { folded.Fold(words); });
    KeepBest(best_ns[2], [&] {
      raw.Fold(words);
      raw.WriteEdge(ticks);
    });
  }
  for (const int64_t ns : best_ns) {
    std::printf("%.1f\n", 2 * static_cast<double>(ns) / static_cast<double>(events.size()));
  }
}

}  // namespace
}  // namespace frametap::uplink

int main(int count, char** arguments) {
  std::vector<uint32_t> events;
  std::ifstream file(count == 2 ? arguments[1] : "", std::ios::binary);
  for (uint32_t event = 0; file.read(reinterpret_cast<char*>(&event), sizeof event);) {
    events.push_back(event);
  }
  if (events.empty()) return 2;
  frametap::uplink::Run(events);
}
