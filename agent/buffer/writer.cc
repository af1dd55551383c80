#include "agent/buffer/writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace frametap::buffer {
namespace {

// The reader also looks by itself a few times a second. Waking it this early keeps the chunks in
// use few enough to stay in the cache.
constexpr uint32_t kChunksPerWake = 8;
constexpr size_t kRingBytesPerWake = kSnapshotRingBytes / 16;

}  // namespace

std::unique_ptr<Writer> Writer::Create(const Identity& identity, uint32_t chunks,
                                       Descriptor& memory) {
  // Past this limit ftruncate would not just fail, but raise SIGXFSZ.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < MappedBytes(chunks)) {
    errno = EFBIG;
    return nullptr;
  }
  memory = Descriptor(memfd_create("frametap", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // The lock belongs to the open file, which the mapping keeps open: so it lasts as long as that.
  if (!memory || ftruncate(memory.get(), static_cast<off_t>(MappedBytes(chunks))) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
      flock(memory.get(), LOCK_EX) != 0) {
    return nullptr;
  }
  std::unique_ptr<Writer> writer(new Writer(memory.get(), chunks, identity.usual_chunks));
  if (!writer->mapping_.valid()) return nullptr;
  writer->header().magic = kMagic;
  writer->header().identity = identity;
  return writer;
}

Chunk* Writer::OpenChunk() {
  const uint32_t limit = chunk_limit_;
  if (Backlog() >= limit) return nullptr;
  const std::scoped_lock lock(mutex_);
  for (uint32_t index = 0; index < limit; ++index) {
    std::atomic<ChunkState>& state = header().chunk_states[index];
    ChunkState free = ChunkState::kFree;
    if (state.load(std::memory_order_relaxed) != free ||
        !state.compare_exchange_strong(free, ChunkState::kOpen)) {
      continue;
    }
    Chunk& chunk = mapping_.chunk(index);
    chunk.used.store(0, std::memory_order_relaxed);
    header().chunk_order[chunks_opened_ % mapping_.chunks()].store(index,
                                                                   std::memory_order_relaxed);
    header().chunks_opened.store(++chunks_opened_, std::memory_order_release);
    if (chunks_opened_ % kChunksPerWake == 0) header().reader_bell.Ring();
    return &chunk;
  }
  return nullptr;
}

void Writer::SealChunk(Chunk* chunk) {
  header().chunk_states[chunk - &mapping_.chunk(0)].store(ChunkState::kSealed,
                                                          std::memory_order_release);
}

void Writer::UseAllChunks(bool all) {
  if (all || 2 * Backlog() < usual_chunks_) chunk_limit_ = all ? mapping_.chunks() : usual_chunks_;
}

void Writer::AppendDefinitions(std::string_view definitions) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(definitions, mapping_.layout().definitions.begin() + definition_bytes_);
  definition_bytes_ += definitions.size();
  header().definition_bytes.store(definition_bytes_, std::memory_order_release);
}

bool Writer::SendMessage(MessageType type, std::initializer_list<std::string_view> parts) {
  MessageHead head{.body_bytes = 0, .type = type};
  for (const std::string_view part : parts) head.body_bytes += part.size();

  const std::scoped_lock lock(mutex_);
  const uint64_t start = ring_written_;
  const uint64_t end = start + sizeof head + head.body_bytes;
  if (end - header().ring_read.load(std::memory_order_acquire) > kSnapshotRingBytes ||
      end - start > kSnapshotRingBytes) {
    return false;
  }
  CopyToRing(BytesOf(head));
  for (const std::string_view part : parts) CopyToRing(part);
  header().ring_written.store(end, std::memory_order_release);
  if (start / kRingBytesPerWake != end / kRingBytesPerWake) header().reader_bell.Ring();
  return true;
}

void Writer::CopyToRing(std::string_view bytes) {
  auto& ring = mapping_.layout().ring;
  const size_t offset = ring_written_ % ring.size();
  const size_t before_wrap = std::min(bytes.size(), ring.size() - offset);
  std::ranges::copy(bytes.substr(0, before_wrap), ring.begin() + offset);
  std::ranges::copy(bytes.substr(before_wrap), ring.begin());
  ring_written_ += bytes.size();
}

std::optional<std::string> Writer::TakeMail() {
  const uint32_t version = header().mailbox_version;
  if (version == mailbox_version_ || version % 2 != 0) return std::nullopt;
  const std::atomic<char>* bytes = mapping_.layout().mailbox.data();
  std::string mail(bytes, bytes + std::min<size_t>(header().mailbox_bytes, kMailboxBytes));
  if (header().mailbox_version != version) return std::nullopt;
  mailbox_version_ = version;
  return mail;
}

void Writer::Finish() {
  header().finished.store(1, std::memory_order_release);
  header().reader_bell.Ring();
}

void Writer::WaitForDelivery() const {
  Ending& ending = header().ending;
  if (header().identity.pid != 1 || ending.waits_for_delivery.exchange(1) != 0) return;
  header().reader_bell.Ring();
  const int64_t deadline_ns = ReadClockNs(CLOCK_MONOTONIC) + kLongestDeliveryNs;
  while (ending.delivered.rings() == 0 && ReadClockNs(CLOCK_MONOTONIC) < deadline_ns) {
    ending.delivered.Wait(0, deadline_ns - ReadClockNs(CLOCK_MONOTONIC));
  }
}

}  // namespace frametap::buffer
