#include "proto/wire/trace_codec.h"

#include <gmock/gmock.h>

#include <random>
#include <tuple>

#include "proto/wire/compression.h"

namespace frametap {
namespace {

constexpr int64_t kStart = 1'700'000'000'000'000'003;

TEST(TraceCodec, RoundTripsBlockAfterBlockWithoutDrift) {
  std::mt19937_64 random(1);
  TraceBlockWriter writer;
  int64_t now = kStart;
  for (const int count : {1, 50'000, 3000}) {
    using Event = std::tuple<v1::EventKind, uint64_t, int64_t>;
    std::vector<Event> written;
    for (int depth = 0; std::ssize(written) < count;) {
      now += static_cast<int64_t>(random() % (random() % 100 == 0 ? 1'000'000'000 : 47));
      const auto kind = static_cast<v1::EventKind>(1 + random() % v1::EventKind_MAX);
      uint64_t operand = 0;
      if (OpensFrame(kind)) {
        const uint32_t number = random() % 500;
        writer.AddOpen(kind, number, operand = number * 7919 + 2, now);
        ++depth;
      } else if (kind == v1::EVENT_KIND_LINE) {
        writer.AddLine(operand = static_cast<uint32_t>(random()), now);
      } else {
        if (depth == 0) continue;
        writer.Add(kind, now);
        depth -= ClosesFrame(kind) ? 1 : 0;
      }
      written.emplace_back(kind, operand, now - now % kTraceStepNs);
    }
    v1::TraceBlock block;
    writer.Finish(&block);
    TraceBlockReader reader(block);
    std::vector<Event> read;
    for (TraceEvent event{}; reader.Next(&event);) {
      const int position = static_cast<int>(event.operand);
      read.emplace_back(event.kind,
                        OpensFrame(event.kind) ? block.function_ids(position) : event.operand,
                        event.unix_ns);
    }
    EXPECT_EQ(reader.status(), absl::OkStatus());
    EXPECT_EQ(read, written);
  }
}

v1::TraceBlock OneCall(int64_t duration_ns) {
  TraceBlockWriter writer;
  writer.AddOpen(v1::EVENT_KIND_CALL, 0, 42, kStart);
  writer.Add(v1::EVENT_KIND_RETURN, kStart + duration_ns);
  v1::TraceBlock block;
  writer.Finish(&block);
  return block;
}

TEST(TraceCodec, TimeNeverRunsBackwards) {
  const v1::TraceBlock block = OneCall(-500);
  EXPECT_EQ(block.end_unix_ns(), block.start_unix_ns());
  EXPECT_EQ(ValidateTraceBlock(block), absl::OkStatus());
}

TEST(TraceCodec, NamesEachFault) {
  const auto fault = [](auto damage) {
    v1::TraceBlock block = OneCall(500);
    damage(block);
    return std::string(ValidateTraceBlock(block).message());
  };
  const auto events = [&](const std::string& bytes) {
    return fault([&](auto& block) { block.set_events(Compress(bytes, Texture::kNoisy)); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(fault([](auto& block) { block.set_event_count(3); }), HasSubstr("fewer"));
  EXPECT_THAT(fault([](auto& block) { block.set_event_count(1); }), HasSubstr("more"));
  EXPECT_THAT(fault([](auto& block) { block.set_step_ns(0); }), HasSubstr("step"));
  EXPECT_THAT(fault([](auto& block) { block.set_step_ns(11); }), HasSubstr("after its end"));
  EXPECT_THAT(fault([](auto& block) { block.clear_function_ids(); }), HasSubstr("operand"));
  EXPECT_THAT(fault([](auto& block) { block.set_times("junk"); }), HasSubstr("Zstandard"));
  EXPECT_THAT(events("\x02\x01"), HasSubstr("not open"));
  EXPECT_THAT(events("\x01\x0f"), HasSubstr("kind"));
  EXPECT_THAT(events(std::string(1 << 20, '\x01')), HasSubstr("at most 20 bytes"));
}

}  // namespace
}  // namespace frametap
