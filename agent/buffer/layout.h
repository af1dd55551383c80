// The memory that one Python process (the writer) shares with its uplink (the reader).
//
//   ┌────────┬─────────┬─────────────┬──────┬──────────────┬─────────┬─────────┬───
//   │ Header │ mailbox │ definitions │ ring │ crash stacks │ chunk 0 │ chunk 1 │ ...
//   └────────┴─────────┴─────────────┴──────┴──────────────┴─────────┴─────────┴───
//
// It is a memfd whose size is sealed. Only the pages that are touched take memory.
//
// Mailbox        The probes that the collector wants. It alone goes from reader to writer.
// Definitions    An append-only log of functions. Records name a function by its place in it.
// Ring           Messages: snapshots, errors and statuses. Call events cannot crowd them out.
// Crash stacks   Messages from the signal handler, which can take no lock to use the ring.
// Chunk          Event records, from one writer at a time. Chunks are read in the order opened.
//
//   kFree ──writer opens──▶ kOpen ──writer seals──▶ kSealed ──reader has read it all──▶ kFree
//   kFree ──reader──▶ kTrimming ──reader has given its pages back──▶ kFree
//
// The writer never waits: with no room it drops and counts. Each side copies what the other wrote
// before it checks it. Writer and reader come from one
// build, so nothing here is a stable format.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "agent/buffer/bell.h"
#include "agent/buffer/ending.h"

namespace frametap::buffer {

inline constexpr uint64_t kMagic = 0x01'7061'7465'6d72'66;
inline constexpr size_t kChunkBytes = size_t{64} << 10;
inline constexpr uint32_t kChunkWords = kChunkBytes / sizeof(uint64_t) - 1;
inline constexpr uint32_t kMaxChunks = 1U << 16;
inline constexpr size_t kDefinitionBytes = size_t{32} << 20;
inline constexpr size_t kMailboxBytes = size_t{512} << 10;
inline constexpr size_t kSnapshotRingBytes = size_t{4} << 20;
inline constexpr size_t kCrashStackBytes = size_t{2} << 20;

enum class ChunkState : uint8_t { kFree, kOpen, kSealed, kTrimming };

struct Chunk {
  // Words that hold whole records. Storing it is what publishes a record.
  std::atomic<uint64_t> used;
  std::array<uint64_t, kChunkWords> words;
};
static_assert(sizeof(Chunk) == kChunkBytes);

// What the writer could not record.
enum class Loss : uint8_t {
  kBufferFull,
  kStackGuard,
  kHookBypassed,
  kSnapshotDropped,
  kRateLimit,
  kPaused,
  kErrorDropped,
};
inline constexpr size_t kLossKinds = 7;

// Set before the handover and never changed.
struct Identity {
  uint64_t agent_id;
  uint64_t replaces_agent_id;
  int64_t start_unix_ns;
  uint64_t start_ticks;
  uint32_t pid;
  // Chunks past this many are for recordings, and are trimmed afterwards.
  uint32_t usual_chunks;
  std::array<char, 32> python;  // Ends with a NUL.
};

struct Header {
  uint64_t magic;
  Identity identity;

  // Changed by the writer.
  alignas(64) std::atomic<uint32_t> chunks_opened;
  std::atomic<uint32_t> definition_bytes;
  std::atomic<uint64_t> ring_written;
  std::atomic<uint32_t> finished;  // Not zero once the writer will write no more.
  std::array<std::atomic<uint64_t>, kLossKinds> losses;
  Bell reader_bell;

  // Changed by the reader.
  alignas(64) std::atomic<uint32_t> chunks_freed;
  std::atomic<uint64_t> ring_read;
  std::atomic<uint32_t> reader_pid;
  std::atomic<uint64_t> reader_heartbeat;
  std::atomic<uint64_t> reader_cpu_ns;  // Spent on this process. It counts against the budget.
  std::atomic<uint64_t> recording_ns;
  std::atomic<uint64_t> recording_id;     // A new value asks for a recording of recording_ns.
  std::atomic<uint32_t> mailbox_version;  // Odd while the mailbox is being written.
  std::atomic<uint32_t> mailbox_bytes;
  Bell writer_bell;

  alignas(64) Ending ending;

  alignas(64) std::array<std::atomic<ChunkState>, kMaxChunks> chunk_states;
  // The nth chunk to be opened is chunk_order[n % chunk count].
  std::array<std::atomic<uint16_t>, kMaxChunks> chunk_order;
};

// All of the memory but the chunks, which follow it.
struct alignas(4096) Layout {
  Header header;
  std::array<std::atomic<char>, kMailboxBytes> mailbox;
  std::array<char, kDefinitionBytes> definitions;
  std::array<char, kSnapshotRingBytes> ring;
  std::array<char, kCrashStackBytes> crash_stacks;
};

}  // namespace frametap::buffer
