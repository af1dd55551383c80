#include "server/rpc/turnstile.h"

#include "server/ingest/metrics.h"

namespace frametap {

absl::Status Turnstile::Enter(absl::Duration patience) {
  std::unique_lock lock(mutex_);
  if (waiting_.size() < max_waiting_) {
    const auto place = waiting_.emplace(waiting_.end());
    Publish();
    const bool entered = changed_.wait_for(lock, absl::ToChronoMilliseconds(patience), [&] {
      return place == waiting_.begin() && running_ < max_running_;
    });
    waiting_.erase(place);
    running_ += entered ? 1 : 0;
    Publish();
    if (entered) return absl::OkStatus();
  }
  return absl::ResourceExhaustedError("the collector is busy with other queries. Try again later");
}

void Turnstile::Leave() {
  const std::lock_guard lock(mutex_);
  --running_;
  Publish();
}

void Turnstile::Publish() {
  metrics::Set(metrics::Gauge::kQueriesRunning, static_cast<double>(running_));
  metrics::Set(metrics::Gauge::kQueriesWaiting, static_cast<double>(waiting_.size()));
  changed_.notify_all();
}

}  // namespace frametap
