#pragma once

#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "agent/buffer/mapping.h"
#include "agent/buffer/messages.h"
#include "proto/host/descriptor.h"

namespace frametap::buffer {

// The service's end of the shared memory. Thread-safe; never waits for the reader.
class Writer {
 public:
  // Null on failure, with errno set. Hand `memory` to the reader and close it: the reader then
  // learns of this object's end by any cause, exec and SIGKILL included.
  static std::unique_ptr<Writer> Create(const Identity& identity, uint32_t chunks,
                                        Descriptor& memory);

  Header& header() const { return mapping_.header(); }
  Layout& layout() const { return mapping_.layout(); }

  // Null if there is no room. The caller alone writes to the chunk until it seals it.
  Chunk* OpenChunk();
  void SealChunk(Chunk* chunk);

  // Whether OpenChunk may go past the identity's usual_chunks. False has no effect while the reader
  // is still behind, so repeat it.
  void UseAllChunks(bool all);
  // More than half of the chunks that may be used are.
  bool IsCrowded() const { return 2 * Backlog() > chunk_limit_; }

  // The caller keeps the total within kDefinitionBytes.
  void AppendDefinitions(std::string_view definitions);

  // Joins the parts into one message. False if there is no room.
  bool SendMessage(MessageType type, std::initializer_list<std::string_view> parts);

  void Count(Loss loss) {
    header().losses[static_cast<size_t>(loss)].fetch_add(1, std::memory_order_relaxed);
  }

  // These two are for one thread. The second gives nothing unless the mailbox is new and whole.
  bool HasMail() const {
    const uint32_t version = header().mailbox_version;
    return version != mailbox_version_ && version % 2 == 0;
  }
  std::optional<std::string> TakeMail();

  // Tells the reader that all is written.
  void Finish();

  // For a process that is about to end. The end of a container's first process kills the uplink, so
  // that one waits, for up to a second, until its data is delivered. Async-signal-safe.
  void WaitForDelivery() const;

 private:
  Writer(int descriptor, uint32_t chunks, uint32_t usual_chunks)
      : mapping_(descriptor, chunks), usual_chunks_(usual_chunks), chunk_limit_(usual_chunks) {}

  uint32_t Backlog() const {
    return chunks_opened_.load(std::memory_order_relaxed) -
           header().chunks_freed.load(std::memory_order_relaxed);
  }
  void CopyToRing(std::string_view bytes);

  Mapping mapping_;
  const uint32_t usual_chunks_;
  std::atomic<uint32_t> chunk_limit_;
  std::atomic<uint32_t> chunks_opened_ = 0;
  std::mutex mutex_;
  uint32_t definition_bytes_ = 0;
  uint64_t ring_written_ = 0;
  uint32_t mailbox_version_ = 0;
};

}  // namespace frametap::buffer
