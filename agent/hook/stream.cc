#include "agent/hook/stream.h"

#include <pthread.h>

#include <utility>

#include "agent/buffer/clock.h"
#include "agent/hook/output.h"

namespace frametap::hook {
namespace {

using buffer::Code;
using buffer::Kind;

// The streams of a free-threaded build. They are never freed: a thread that ends leaves its stream,
// open chunk and all, to the next.
struct PooledStream {
  Stream stream;
  std::atomic<bool> taken = true;
  PooledStream* next = nullptr;
};
std::atomic<PooledStream*> pool = nullptr;

pthread_key_t MakeReleaseKey() {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* pooled) {
    own_stream = nullptr;
    static_cast<PooledStream*>(pooled)->taken = false;
  });
  return key;
}

}  // namespace

bool Stream::OpenChunk() {
  SealChunk();
  chunk_ = output != nullptr ? output->OpenChunk() : nullptr;
  if (chunk_ == nullptr) {
    if (lost_since_ticks_ == 0) lost_since_ticks_ = buffer::Ticks();
    ForgetStacks();
    return false;
  }
  used_ = 0;
  Put(Code(Kind::kThread));
  Write(thread_id_);
  if (lost_since_ticks_ != 0) {
    const uint32_t flags = cpython::kFreeThreaded ? 0 : buffer::kCutAllThreads;
    Write(buffer::Head(Code(Kind::kCut, flags), std::exchange(lost_since_ticks_, 0)));
  }
  if (alarm_words != UINT64_MAX && (sealed_words >= alarm_words || output->IsCrowded())) {
    alarmed = true;
    output->header().writer_bell.Ring();
  }
  return true;
}

void Stream::SealChunk() {
  if (chunk_ == nullptr) return;
  sealed_words += used_;
  output->SealChunk(std::exchange(chunk_, nullptr));
  used_ = buffer::kChunkWords;
}

void Stream::SwitchTo(uint64_t thread_id) {
  if (thread_id == thread_id_) return;
  parked_[thread_id_ % parked_.size()] = {thread_id_, top};
  has_parked_ = true;
  const ParkedTop& parked = parked_[thread_id % parked_.size()];
  top = parked.thread_id == thread_id ? parked.top : kNoFrame;
  thread_id_ = thread_id;
  Put(Code(Kind::kThread));
  Write(thread_id);
}

void Stream::ForgetStacks() {
  top = kNoFrame;
  if (std::exchange(has_parked_, false)) parked_.fill({});
}

void Stream::Seal() {
  SealChunk();
  ForgetStacks();
}

void Stream::Abandon() {
  chunk_ = nullptr;
  used_ = buffer::kChunkWords;
  lost_since_ticks_ = 0;
  ForgetStacks();
}

Stream& AdoptStream() {
  static const pthread_key_t release_key = MakeReleaseKey();
  PooledStream* pooled = pool;
  while (pooled != nullptr && pooled->taken.exchange(true)) pooled = pooled->next;
  if (pooled == nullptr) {
    pooled = new PooledStream{.next = pool};
    while (!pool.compare_exchange_weak(pooled->next, pooled)) {
    }
  }
  pthread_setspecific(release_key, pooled);
  own_stream = &pooled->stream;
  own_stream->ForgetStacks();
  return *own_stream;
}

void ForEachStream(void (Stream::*action)()) {
  (only_stream.*action)();
  for (PooledStream* pooled = pool; pooled != nullptr; pooled = pooled->next) {
    (pooled->stream.*action)();
  }
}

}  // namespace frametap::hook
