#include "agent/uplink/backlog.h"

#include <spdlog/spdlog.h>

#include "agent/uplink/batches.h"

namespace frametap::uplink {
namespace {

size_t BytesOf(const Backlog::Item& item) {
  return sizeof item + item.batch.size() + item.functions.size() * sizeof(SharedFunction);
}

std::shared_ptr<const Backlog::Item> Pack(const v1::Batch& batch,
                                          std::vector<SharedFunction> functions) {
  return std::make_shared<Backlog::Item>(Backlog::Item{batch.process().agent_id(), batch.sequence(),
                                                       batch.SerializeAsString(),
                                                       std::move(functions)});
}

}  // namespace

bool Backlog::Add(const v1::Batch& batch, std::vector<SharedFunction> functions) {
  auto item = Pack(batch, std::move(functions));
  const size_t extra = batch.status().ended() && !HasData(batch) ? limit_bytes_ / 4 : 0;
  const std::scoped_lock lock(mutex_);
  // One batch always fits, however small the limit.
  if (!items_.empty() && bytes_ + BytesOf(*item) > limit_bytes_ + extra) return false;
  bytes_ += BytesOf(*item);
  items_.push_back(std::move(item));
  changed_.notify_all();
  return true;
}

std::shared_ptr<const Backlog::Item> Backlog::NextToSend() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !connected_ || sent_ < items_.size(); });
  return connected_ ? items_[sent_++] : nullptr;
}

bool Backlog::Acknowledge(const v1::Acknowledgement& acknowledgement) {
  const std::scoped_lock lock(mutex_);
  if (sent_ == 0 || items_.front()->agent_id != acknowledgement.agent_id() ||
      items_.front()->sequence != acknowledgement.sequence()) {
    return false;
  }
  const std::shared_ptr<const Item> item = std::move(items_.front());
  items_.pop_front();
  --sent_;
  bytes_ -= BytesOf(*item);
  if (!acknowledgement.rejection().empty()) {
    spdlog::error("the collector rejected a batch: {}", acknowledgement.rejection());
    if (v1::Batch batch; batch.ParseFromString(item->batch) && HasData(batch)) {
      DropData(batch);
      bytes_ += BytesOf(*items_.emplace_back(Pack(batch, {})));
    }
  }
  changed_.notify_all();
  return true;
}

void Backlog::Connect() {
  const std::scoped_lock lock(mutex_);
  connected_ = true;
  sent_ = 0;
}

void Backlog::Disconnect() {
  const std::scoped_lock lock(mutex_);
  connected_ = false;
  changed_.notify_all();
}

bool Backlog::IsConnected() {
  const std::scoped_lock lock(mutex_);
  return connected_;
}

bool Backlog::IsEmpty() {
  const std::scoped_lock lock(mutex_);
  return items_.empty();
}

}  // namespace frametap::uplink
