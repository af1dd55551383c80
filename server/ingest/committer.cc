#include "server/ingest/committer.h"

#include <chrono>
#include <utility>

#include "absl/time/clock.h"
#include "server/ingest/log.h"
#include "server/ingest/metrics.h"

namespace frametap {
namespace {

constexpr size_t kBusyBytes = size_t{16} << 20;
// On a fast disk, groups would otherwise be too small to share the cost of a commit.
constexpr std::chrono::milliseconds kCommitInterval(10);
// Each insert leaves a cluster a part to merge.
constexpr std::chrono::milliseconds kSharedCommitInterval(250);

void Count(const Committer::Submission& submission, const absl::Status& status) {
  using metrics::Counter;
  if (status.ok()) metrics::Add(Counter::kIngestBytes, submission.bytes);
  if (submission.request.has_batch()) {
    metrics::Add(status.ok() ? Counter::kBatchesStored : Counter::kBatchesFailed);
  }
}

}  // namespace

Committer::Committer(Store& store)
    : store_(store), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Committer::Submit(Submission submission) {
  waiting_bytes_ += submission.bytes;
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(submission));
  if (waiting_.size() == 1 || IsBusy()) submitted_.notify_one();
}

bool Committer::IsBusy() const { return waiting_bytes_ > kBusyBytes; }

std::vector<Committer::Submission> Committer::TakeGroup(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  submitted_.wait(lock, stop, [this] { return !waiting_.empty(); });
  return std::exchange(waiting_, {});
}

void Committer::Run(const std::stop_token& stop) {
  while (true) {
    const std::vector<Submission> group = TakeGroup(stop);
    if (group.empty()) return;
    const auto next_commit = std::chrono::steady_clock::now() +
                             (store_.IsShared() ? kSharedCommitInterval : kCommitInterval);
    std::vector<const v1::ConnectRequest*> requests;
    requests.reserve(group.size());
    for (const Submission& submission : group) requests.push_back(&submission.request);
    metrics::Set(metrics::Gauge::kIngestWaitingBytes, static_cast<double>(waiting_bytes_));
    const absl::Time start = absl::Now();
    const absl::Status status = store_.Append(requests);
    metrics::ObserveCommit(absl::Now() - start);
    if (!status.ok()) LogWarning("cannot store batches", status);
    for (const Submission& submission : group) {
      waiting_bytes_ -= submission.bytes;
      Count(submission, status);
      submission.done(status);
    }
    metrics::Set(metrics::Gauge::kIngestWaitingBytes, static_cast<double>(waiting_bytes_));
    std::unique_lock lock(mutex_);
    submitted_.wait_until(lock, stop, next_commit, [this] { return IsBusy(); });
  }
}

}  // namespace frametap
