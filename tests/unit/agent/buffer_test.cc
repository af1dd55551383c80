#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "agent/buffer/reader.h"
#include "agent/buffer/writer.h"

namespace frametap::buffer {
namespace {

using testing::ElementsAre;

class BufferTest : public testing::Test {
 protected:
  BufferTest() {
    Descriptor memory;
    writer = Writer::Create({.agent_id = 7, .usual_chunks = 4}, 8, memory);
    reader = Reader::Open(memory);
  }

  static void Append(Chunk* chunk, uint64_t word) {
    chunk->words[chunk->used] = word;
    ++chunk->used;
  }

  std::vector<uint64_t> ReadWords() {
    std::vector<uint64_t> all;
    EXPECT_TRUE(reader->ReadRecords([&all](std::span<const uint64_t> words, uint64_t& /*thread*/) {
      all.insert(all.end(), words.begin(), words.end());
      return true;
    }));
    return all;
  }

  std::unique_ptr<Writer> writer;
  std::unique_ptr<Reader> reader;
};

TEST_F(BufferTest, OpenChunksAreReadAsTheyGrowInTheOrderOpened) {
  Chunk* first = writer->OpenChunk();
  Chunk* second = writer->OpenChunk();
  Append(second, 2);
  Append(first, 1);
  EXPECT_THAT(ReadWords(), ElementsAre(1, 2));
  Append(second, 3);
  writer->SealChunk(first);
  EXPECT_THAT(ReadWords(), ElementsAre(3));
  Chunk* third = writer->OpenChunk();
  EXPECT_EQ(third, first);
  Append(third, 5);
  Append(second, 4);
  EXPECT_THAT(ReadWords(), ElementsAre(4, 5));
}

TEST_F(BufferTest, AFullPoolRefusesButMessagesStillPass) {
  for (int count = 0; count < 4; ++count) writer->SealChunk(writer->OpenChunk());
  EXPECT_EQ(writer->OpenChunk(), nullptr);
  EXPECT_TRUE(writer->SendMessage(MessageType::kErrorStep, {BytesOf(1)}));
  writer->UseAllChunks(true);
  EXPECT_NE(writer->OpenChunk(), nullptr);
}

TEST_F(BufferTest, NoWordIsLostOrReorderedBetweenThreads) {
  constexpr uint64_t kWords = 2'000'000;
  std::thread producer([this] {
    for (uint64_t word = 0; word < kWords;) {
      Chunk* chunk = writer->OpenChunk();
      if (chunk == nullptr) {
        std::this_thread::yield();
        continue;
      }
      for (int count = 0; count < 1000; ++count) Append(chunk, word++);
      writer->SealChunk(chunk);
    }
    writer->Finish();
  });
  uint64_t next = 0;
  bool in_order = true;
  for (bool gone = false; !gone; std::this_thread::yield()) {
    gone = reader->WriterIsGone();
    for (const uint64_t word : ReadWords()) in_order &= word == next++;
  }
  producer.join();
  EXPECT_TRUE(in_order);
  EXPECT_EQ(next, kWords);
}

TEST_F(BufferTest, MessagesWrapAroundTheRingAndAreRefusedWhenItIsFull) {
  const auto text_of = [](int number) { return std::string(100'003, static_cast<char>(number)); };
  int sent = 0;
  int received = 0;
  for (int round = 0; round < 3; ++round) {
    while (true) {
      const std::string text = text_of(sent);
      if (!writer->SendMessage(MessageType::kSnapshotPart, {text})) break;
      ++sent;
    }
    EXPECT_TRUE(reader->ReadMessages(
        [&](MessageType /*type*/, std::string_view body) { return body == text_of(received++); }));
  }
  EXPECT_EQ(received, sent);
  EXPECT_EQ(sent, 3 * (kSnapshotRingBytes / 100'011));
}

TEST_F(BufferTest, TheReaderSeesTheWriterUnmapAndKeepsItsData) {
  Append(writer->OpenChunk(), 9);
  EXPECT_FALSE(reader->WriterIsGone());
  writer.reset();
  EXPECT_TRUE(reader->WriterIsGone());
  EXPECT_THAT(ReadWords(), ElementsAre(9));
}

TEST_F(BufferTest, NonsenseIsReportedAndNotFollowed) {
  writer->OpenChunk()->used = UINT64_MAX;
  writer->header().ring_written = UINT64_MAX;
  writer->header().definition_bytes = UINT32_MAX;
  EXPECT_FALSE(reader->ReadRecords(nullptr));
  EXPECT_FALSE(reader->ReadMessages(nullptr));
  EXPECT_FALSE(reader->ReadDefinitions(nullptr));
}

}  // namespace
}  // namespace frametap::buffer
