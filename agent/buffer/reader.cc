#include "agent/buffer/reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

namespace frametap::buffer {

std::unique_ptr<Reader> Reader::Open(const Descriptor& memory) {
  // An open file of our own, which shares no lock with the writer's.
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  const int seals = fcntl(memory.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return nullptr;
  Descriptor own(open(path.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status{};
  if (!own || fstat(own.get(), &status) != 0) return nullptr;
  const auto bytes = static_cast<size_t>(status.st_size);
  if (bytes < MappedBytes(1) || bytes > MappedBytes(kMaxChunks)) return nullptr;

  std::unique_ptr<Reader> reader(
      new Reader(std::move(own), (bytes - sizeof(Layout)) / kChunkBytes));
  if (!reader->mapping_.valid() || reader->header().magic != kMagic) return nullptr;
  reader->identity_ = reader->header().identity;
  reader->identity_.python.back() = '\0';
  reader->words_.resize(size_t{2} * kChunkWords);
  return reader;
}

bool Reader::WriterIsGone() const {
  return header().finished.load(std::memory_order_acquire) != 0 ||
         flock(memory_.get(), LOCK_SH | LOCK_NB) == 0;
}

bool Reader::ReadDefinitions(const DefinitionVisitor& visit) {
  const uint32_t end = header().definition_bytes.load(std::memory_order_acquire);
  if (end < definitions_read_ || end > kDefinitionBytes) return false;
  const char* log = mapping_.layout().definitions.data();
  const std::string copy(log + definitions_read_, log + end);
  definitions_read_ = end;
  for (std::string_view rest = copy; !rest.empty();) {
    const auto definition = Take<Definition>(rest);
    if (!definition || rest.size() < size_t{definition->name_bytes} + definition->file_bytes) {
      return false;
    }
    visit(*definition, rest.substr(0, definition->name_bytes),
          rest.substr(definition->name_bytes, definition->file_bytes));
    rest.remove_prefix(definition->name_bytes + definition->file_bytes);
  }
  return true;
}

bool Reader::FindOpenedChunks() {
  const uint32_t opened = header().chunks_opened.load(std::memory_order_acquire);
  if (opened - chunks_seen_ > mapping_.chunks() - open_.size()) {
    chunks_seen_ = opened;
    return false;
  }
  bool intact = true;
  for (; chunks_seen_ != opened; ++chunks_seen_) {
    const uint32_t index =
        header().chunk_order[chunks_seen_ % mapping_.chunks()].load(std::memory_order_relaxed);
    if (index >= mapping_.chunks()) {
      intact = false;
      continue;
    }
    open_.push_back({.index = index});
    chunks_touched_ = std::max(chunks_touched_, index + 1);
  }
  return intact;
}

bool Reader::ReadRecords(const RecordVisitor& visit) {
  bool intact = FindOpenedChunks();
  // Newest first: whatever was written before a record that we will read, we will then read too.
  for (size_t left = open_.size(); left > 0; --left) {
    OpenChunk& open = open_[left - 1];
    std::atomic<ChunkState>& state = header().chunk_states[open.index];
    ChunkState seen = state.load(std::memory_order_acquire);
    open.sealed = seen == ChunkState::kSealed;
    // To give up on a chunk whose state was overwritten would lose the rest of it unsaid.
    if (!open.sealed && seen != ChunkState::kOpen) {
      state.compare_exchange_strong(seen, ChunkState::kOpen);
      intact = false;
    }
    open.used = mapping_.chunk(open.index).used.load(std::memory_order_acquire);
  }
  for (OpenChunk& open : open_) {
    const bool valid = open.read <= open.used && open.used <= kChunkWords;
    const size_t count = valid ? open.used - open.read : 0;
    const std::span<const uint64_t> words = CopyWords(open, count);
    open.read += count;
    if (open.sealed) {
      header().chunk_states[open.index].store(ChunkState::kFree, std::memory_order_release);
      header().chunks_freed.fetch_add(1, std::memory_order_relaxed);
    }
    if (!valid || (count > 0 && !visit(words, open.thread))) intact = false;
  }
  std::erase_if(open_, [](const OpenChunk& open) { return open.sealed; });
  return intact;
}

std::span<const uint64_t> Reader::CopyWords(const OpenChunk& open, size_t count) {
  if (count == 0) return {};
  const auto forget_oldest_within = [this](const uint64_t* from, const uint64_t* to) {
    while (!copies_.empty() && copies_.front().words.data() >= from &&
           copies_.front().words.data() < to) {
      copies_.pop_front();
    }
  };
  uint64_t* start = copies_.empty() ? words_.data() : std::to_address(copies_.back().words.end());
  if (start - words_.data() + count > words_.size()) {
    forget_oldest_within(start, std::to_address(words_.end()));
    start = words_.data();
  }
  forget_oldest_within(start, start + count);
  std::copy_n(mapping_.chunk(open.index).words.begin() + open.read, count, start);
  return copies_.emplace_back(Copy{{start, count}, open.thread, Ticks()}).words;
}

void Reader::ForEachLatestRecord(
    const std::function<void(uint64_t thread, uint64_t head, uint64_t ticks)>& visit) const {
  for (auto [words, thread, ticks] : copies_) {
    while (!words.empty() && PayloadWords(words[0]) < words.size()) {
      if (KindOf(words[0]) == Kind::kThread) thread = words[1];
      visit(thread, words[0], ticks + TicksSince(words[0], ticks));
      words = words.subspan(1 + PayloadWords(words[0]));
    }
  }
}

std::string Reader::CopyCrashStacks() const {
  return {mapping_.layout().crash_stacks.data(),
          std::min<size_t>(header().ending.stack_bytes, kCrashStackBytes)};
}

bool Reader::ReadMessages(const MessageVisitor& visit) {
  const uint64_t end = header().ring_written.load(std::memory_order_acquire);
  const uint64_t count = end - ring_read_;
  if (count <= kSnapshotRingBytes) {
    const char* ring = mapping_.layout().ring.data();
    const size_t offset = ring_read_ % kSnapshotRingBytes;
    const size_t before_wrap = std::min<size_t>(count, kSnapshotRingBytes - offset);
    bytes_.assign(ring + offset, before_wrap).append(ring, count - before_wrap);
  }
  ring_read_ = end;
  header().ring_read.store(end, std::memory_order_release);
  return count <= kSnapshotRingBytes && ForEachMessage(bytes_, visit);
}

void Reader::PostMail(std::string_view mail) const {
  if (mail.size() > kMailboxBytes) return;
  ++header().mailbox_version;
  std::ranges::copy(mail, mapping_.layout().mailbox.begin());
  header().mailbox_bytes = mail.size();
  ++header().mailbox_version;
  header().writer_bell.Ring();
}

void Reader::Trim() {
  for (; chunks_touched_ > identity_.usual_chunks; --chunks_touched_) {
    std::atomic<ChunkState>& state = header().chunk_states[chunks_touched_ - 1];
    ChunkState free = ChunkState::kFree;
    if (!state.compare_exchange_strong(free, ChunkState::kTrimming)) return;
    madvise(&mapping_.chunk(chunks_touched_ - 1), kChunkBytes, MADV_REMOVE);
    state.store(ChunkState::kFree, std::memory_order_release);
  }
}

}  // namespace frametap::buffer
