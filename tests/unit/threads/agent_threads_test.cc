// The buffer and the uplink, used by as many threads at once as in real life.
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <atomic>
#include <map>
#include <thread>

#include "agent/buffer/handover.h"
#include "agent/buffer/reader.h"
#include "agent/buffer/writer.h"
#include "agent/uplink/sessions.h"
#include "proto/wire/profile_codec.h"

namespace frametap {
namespace {

using buffer::Kind;

constexpr uint64_t kThreads = 4;

// Waits for room, as no hook would, so that the totals are known.
void WriteChunk(buffer::Writer& writer, const std::vector<uint64_t>& words) {
  buffer::Chunk* chunk = nullptr;
  while ((chunk = writer.OpenChunk()) == nullptr) {
    writer.header().reader_bell.Ring();
    std::this_thread::yield();
  }
  for (size_t used = 0; used < words.size(); ++used) chunk->words[used] = words[used];
  chunk->used.store(words.size(), std::memory_order_release);
  writer.SealChunk(chunk);
}

void OnThreads(auto work) {
  std::vector<std::jthread> threads;
  for (uint64_t thread = 1; thread <= kThreads; ++thread) threads.emplace_back(work, thread);
}

TEST(BufferThreads, EveryWordAndMessageArrivesOnceAndInOrder) {
  constexpr uint64_t kRounds = 2000;
  Descriptor memory;
  const auto writer = buffer::Writer::Create({.agent_id = 1, .usual_chunks = 4}, 8, memory);
  const auto reader = buffer::Reader::Open(memory);
  const std::jthread postman([&](const std::stop_token& stop) {
    for (char letter = 0; !stop.stop_requested(); std::this_thread::yield()) {
      reader->PostMail(std::string(100, ++letter));
    }
  });
  const std::jthread writers([&] {
    OnThreads([&](uint64_t thread) {
      for (uint64_t round = 0; round < kRounds; ++round) {
        WriteChunk(*writer, std::vector(10, round * kThreads + thread - 1));
        const std::string text(3000, static_cast<char>(thread));
        while (!writer->SendMessage(buffer::MessageType::kErrorStep, {text})) {
          std::this_thread::yield();
        }
        if (thread != 1) continue;
        writer->UseAllChunks(round % 100 < 50);
        const std::string mail = writer->TakeMail().value_or(std::string(100, ' '));
        EXPECT_EQ(mail, std::string(100, mail[0]));
      }
    });
    writer->Finish();
  });

  std::map<uint64_t, uint64_t> words_by_thread;
  uint64_t messages = 0;
  for (bool gone = false; !gone; std::this_thread::yield()) {
    gone = reader->WriterIsGone();
    EXPECT_TRUE(reader->ReadRecords([&](std::span<const uint64_t> words, uint64_t& /*thread*/) {
      return std::ranges::all_of(words, [&](uint64_t word) {
        return words_by_thread[word % kThreads]++ / 10 == word / kThreads;
      });
    }));
    EXPECT_TRUE(reader->ReadMessages([&](buffer::MessageType /*type*/, std::string_view body) {
      ++messages;
      return body == std::string(3000, body[0]);
    }));
    reader->Trim();
  }
  EXPECT_EQ(messages, kThreads * kRounds);
  for (uint64_t thread = 0; thread < kThreads; ++thread) {
    EXPECT_EQ(words_by_thread[thread], 10 * kRounds);
  }
}

void WriteEdge(buffer::Writer& writer) {
  const buffer::Edge edge{.ticks = buffer::Ticks(), .recording = 1, .ends_window = 1};
  std::vector<uint64_t> words(1 + sizeof edge / sizeof(uint64_t));
  words[0] = buffer::Head(Code(Kind::kEdge), edge.ticks);
  std::memcpy(&words[1], &edge, sizeof edge);
  WriteChunk(writer, words);
}

// A process that makes `windows` windows of 100 calls.
void ActAsProcess(uplink::Sessions& sessions, uint64_t agent_id, uint64_t windows) {
  buffer::Handover handover{.options = Mangle({.service = "shop"})};
  const auto writer = buffer::Writer::Create(
      {.agent_id = agent_id, .start_ticks = buffer::Ticks(), .usual_chunks = 8}, 8,
      handover.memory);
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  ASSERT_TRUE(buffer::SendHandover(Descriptor(ends[0]), handover));
  sessions.Start(Descriptor(ends[1]));

  const buffer::Definition definition{.name_bytes = 1, .kind = buffer::FunctionKind::kPlain};
  writer->AppendDefinitions(std::string(buffer::BytesOf(definition)) + "f");
  WriteEdge(*writer);
  for (uint64_t window = 0; window < windows; ++window) {
    std::vector<uint64_t> words = {buffer::Head(Code(Kind::kThread), buffer::Ticks()), 1};
    for (int call = 0; call < 100; ++call) {
      words.push_back(buffer::Head(Code(Kind::kCall, 1), buffer::Ticks()));
      words.push_back(buffer::Head(Code(Kind::kReturn), buffer::Ticks()));
    }
    WriteChunk(*writer, words);
    WriteEdge(*writer);
    writer->TakeMail();
  }
  writer->Finish();
}

TEST(UplinkThreads, EveryCallIsDeliveredOnceOverConnectionsThatBreak) {
  constexpr uint64_t kWindows = 100;
  uplink::Backlog backlog(64 << 20);
  uplink::Sessions sessions(backlog);
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> calls_by_batch;
  std::jthread collector([&](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { backlog.Disconnect(); });
    for (int count = 0; backlog.Connect(), !stop.stop_requested();) {
      while (const auto item = backlog.NextToSend()) {
        v1::Batch batch;
        ASSERT_TRUE(batch.ParseFromString(item->batch));
        uint64_t& calls = calls_by_batch[{item->agent_id, item->sequence}] = 0;
        for (const v1::ProfileWindow& window : batch.windows()) {
          const v1::Profile profile = ProfileOf(window);
          for (const uint64_t more : profile.functions().calls()) calls += more;
        }
        if (++count % 7 == 0) break;
        v1::Acknowledgement acknowledgement;
        acknowledgement.set_agent_id(item->agent_id);
        acknowledgement.set_sequence(item->sequence);
        EXPECT_TRUE(backlog.Acknowledge(acknowledgement));
      }
    }
  });
  const std::jthread commander([&](const std::stop_token& stop) {
    v1::Command command;
    command.mutable_set_probes();
    for (uint64_t count = 0; !stop.stop_requested(); std::this_thread::yield()) {
      command.set_agent_id(1 + ++count % kThreads);
      sessions.Route(command);
    }
  });

  OnThreads([&](uint64_t agent_id) { ActAsProcess(sessions, agent_id, kWindows); });
  while (!sessions.IsEmpty() || !backlog.IsEmpty()) std::this_thread::yield();
  collector = {};
  uint64_t total = 0;
  for (const auto& [batch, calls] : calls_by_batch) total += calls;
  EXPECT_EQ(total, kThreads * kWindows * 100);
}

}  // namespace
}  // namespace frametap
