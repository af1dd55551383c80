#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/buffer/mapping.h"
#include "agent/buffer/messages.h"
#include "proto/host/descriptor.h"

namespace frametap::buffer {

// The uplink's end of the shared memory. Whatever the memory holds, it stays within it, and what
// it passes on are private copies. For one thread; header() is for any, PostMail for one other.
class Reader {
 public:
  // Null if `memory` is not a writer's.
  static std::unique_ptr<Reader> Open(const Descriptor& memory);

  Header& header() const { return mapping_.header(); }
  const Identity& identity() const { return identity_; }
  // The writer gives its pid as its own namespace has it, which may not be the reader's.
  void SetPid(uint32_t pid) { identity_.pid = pid; }

  // Once true, one more round of reading gets all there will ever be.
  bool WriterIsGone() const;

  // Each passes on what is new. They return false if they had to skip something malformed.

  using DefinitionVisitor =
      std::function<void(const Definition&, std::string_view name, std::string_view file)>;
  bool ReadDefinitions(const DefinitionVisitor& visit);

  // `thread` belongs to the chunk that the words come from: the visitor keeps in it the thread
  // that the chunk last named.
  using RecordVisitor = std::function<bool(std::span<const uint64_t> words, uint64_t& thread)>;
  bool ReadRecords(const RecordVisitor& visit);

  using MessageVisitor = std::function<bool(MessageType, std::string_view body)>;
  bool ReadMessages(const MessageVisitor& visit);

  // Goes again over the records last read, of which about a chunk's worth are kept, oldest first.
  void ForEachLatestRecord(
      const std::function<void(uint64_t thread, uint64_t head, uint64_t ticks)>& visit) const;

  std::string CopyCrashStacks() const;

  // Replaces what the mailbox holds. Does nothing if it is too large.
  void PostMail(std::string_view mail) const;

  // Gives back the pages of the free chunks that only a recording needs.
  void Trim();

 private:
  struct OpenChunk {
    uint32_t index;
    uint64_t read = 0;
    uint64_t thread = 0;
    uint64_t used = 0;
    bool sealed = false;
  };

  // Words that were copied together.
  struct Copy {
    std::span<uint64_t> words;
    uint64_t thread;
    uint64_t ticks;
  };

  Reader(Descriptor memory, uint32_t chunks)
      : memory_(std::move(memory)), mapping_(memory_.get(), chunks) {}

  bool FindOpenedChunks();
  std::span<const uint64_t> CopyWords(const OpenChunk& open, size_t count);

  Descriptor memory_;
  Mapping mapping_;
  Identity identity_{};
  std::vector<OpenChunk> open_;
  uint32_t chunks_seen_ = 0;
  uint32_t chunks_touched_ = 0;
  uint32_t definitions_read_ = 0;
  uint64_t ring_read_ = 0;
  // Copies go round in these, so that keeping the latest costs nothing.
  std::vector<uint64_t> words_;
  std::deque<Copy> copies_;
  std::string bytes_;
};

}  // namespace frametap::buffer
