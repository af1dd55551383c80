#pragma once

#include "agent/cpython/frames.h"
#include "agent/cpython/threads.h"

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/buffer/layout.h"
#include "agent/buffer/records.h"

namespace frametap::hook {

// Equal to no frame, and not to null either.
inline constinit cpython::Frame no_frame{};
inline constexpr const cpython::Frame* kNoFrame = &no_frame;

// Writes records to one chunk after another, and remembers what the reader will believe the top of
// the stack to be. A hook compares that with the real top, and so notices with one test that the
// thread or the greenlet has changed, that frames have returned unseen, or that a spell has ended.
//
// With a GIL there is one stream for all threads. Without, each thread has its own.
class Stream {
 public:
  // Only ever compared: the frame may be gone.
  const cpython::Frame* top = kNoFrame;

  // Enough for any record of a call.
  bool HasRoom() const { return used_ < buffer::kChunkWords - 1; }

  // Makes room, in a new chunk if need be. A failure forgets the stacks, and is reported to the
  // reader once there is room again.
  bool Reserve(uint32_t words) { return used_ + words <= buffer::kChunkWords || OpenChunk(); }

  // Room must have been checked or reserved. Write is Put and then Publish, for a record's last
  // word.
  void Put(uint64_t word) { chunk_->words[used_++] = word; }
  void Publish() { chunk_->used.store(used_, std::memory_order_release); }
  void Write(uint64_t last_word) {
    buffer::Chunk* chunk = chunk_;
    const uint32_t used = used_;
    chunk->words[used] = last_word;
    used_ = used + 1;
    chunk->used.store(used + 1, std::memory_order_release);
  }

  // Makes the next records, and `top`, be about this thread. Takes up to two words.
  void SwitchTo(uint64_t thread_id);

  // Every thread's stack will be written out before its next event.
  void ForgetStacks();

  // Gives up the chunk, and forgets the stacks.
  void Seal();
  // The same for a chunk that may be unmapped.
  void Abandon();

  // By all streams, but for what other threads' open chunks hold.
  uint64_t WordsWritten() const { return sealed_words + (chunk_ != nullptr ? used_ : 0); }

  // The alarm goes off, and wakes the control thread, once this many words have been written or the
  // buffer is crowded. UINT64_MAX turns it off.
  static void SetAlarm(uint64_t words) {
    alarm_words = words;
    alarmed = false;
  }
  static bool IsAlarmed() { return alarmed; }

 private:
  struct ParkedTop {
    uint64_t thread_id;
    const cpython::Frame* top;
  };

  bool OpenChunk();
  void SealChunk();

  static inline constinit std::atomic<uint64_t> sealed_words = 0;
  static inline constinit std::atomic<uint64_t> alarm_words = UINT64_MAX;
  static inline constinit std::atomic<bool> alarmed = false;

  buffer::Chunk* chunk_ = nullptr;
  uint32_t used_ = buffer::kChunkWords;
  bool has_parked_ = false;
  uint64_t thread_id_ = 0;
  uint64_t lost_since_ticks_ = 0;
  // A cache: a thread that is not in it has its stack written out again.
  std::array<ParkedTop, cpython::kFreeThreaded ? 1 : 512> parked_{};
};

inline constinit Stream only_stream;
inline constinit FRAMETAP_PER_RUNNER Stream* own_stream = nullptr;
Stream& AdoptStream();

inline Stream& ThisStream() {
  if constexpr (!cpython::kFreeThreaded) return only_stream;
  return own_stream != nullptr ? *own_stream : AdoptStream();
}

// Only while other threads are held, or in a forked child.
void ForEachStream(void (Stream::*action)());

}  // namespace frametap::hook
