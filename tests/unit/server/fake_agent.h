#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "tests/unit/server/live_collector.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {

inline v1::ProbeStatus StatusOf(v1::ProbeState state, const std::string& detail = "") {
  v1::ProbeStatus status;
  status.set_state(state);
  status.set_detail(detail);
  status.set_functions(state == v1::PROBE_STATE_ARMED ? 1 : 0);
  status.set_examined_share(1);
  return status;
}

// An agent of `shop` on a stream of its own. It answers SetProbes at once, as a real one does.
class FakeAgent {
 public:
  using Filler = std::function<void(v1::ConnectRequest&)>;

  // `status` is what it says of each probe that has time left.
  explicit FakeAgent(uint64_t id, v1::ProbeStatus status = StatusOf(v1::PROBE_STATE_ARMED))
      : id_(id), status_(std::move(status)) {
    Reconnect();
  }
  ~FakeAgent() { uplink_->Cancel(); }

  // Returns once it has been told its probes, and has answered.
  void Reconnect() {
    if (uplink_) uplink_->Cancel();
    reader_ = {};
    uplink_.emplace();
    acknowledged_ = sequence_;
    const size_t told = orders();
    reader_ = std::jthread([this] { Listen(); });
    Send();
    while (orders() == told) std::this_thread::yield();
    Send();
  }

  // Returns once the batch is stored.
  void Send(const Filler& fill = {}) {
    std::unique_lock lock(mutex_);
    const uint64_t sequence = Write(fill);
    lock.unlock();
    for (uint64_t seen = 0; (seen = acknowledged_) < sequence;) acknowledged_.wait(seen);
  }

  // A call of shop.pay for each quantity, as hits of the probe.
  void Hit(const std::vector<int64_t>& quantities, uint64_t probe_id) {
    Send([&](v1::ConnectRequest& request) {
      for (const int64_t quantity : quantities) {
        AddSnapshot(request, "shop.pay", request.batch().made_unix_ns(), quantity)
            .set_probe_id(probe_id);
      }
    });
  }

  void SetStatus(const v1::ProbeStatus& status) {
    const std::lock_guard lock(mutex_);
    status_ = status;
    Write({});
  }
  v1::SetProbes order() {
    const std::lock_guard lock(mutex_);
    return order_;
  }
  size_t orders() const { return orders_; }

 private:
  void Listen() {
    while (const std::optional<v1::ConnectResponse> response = uplink_->ReadAny()) {
      if (response->has_acknowledgement()) {
        EXPECT_EQ(response->acknowledgement().rejection(), "");
        acknowledged_ = response->acknowledgement().sequence();
        acknowledged_.notify_all();
        continue;
      }
      const std::lock_guard lock(mutex_);
      order_ = response->command().set_probes();
      Write({});
      ++orders_;
    }
  }

  uint64_t Write(const Filler& fill) {
    v1::ConnectRequest request = Request(id_, ++sequence_);
    (*request.mutable_batch()->mutable_process()->mutable_labels())["n"] = std::to_string(id_);
    v1::ProcessStatus& own = *request.mutable_batch()->mutable_status();
    own.set_paused(order_.paused());
    for (const v1::ArmedProbe& armed : order_.probes()) {
      v1::ProbeStatus& status = *own.add_probes() = status_;
      status.set_probe_id(armed.probe().id());
      if (order_.paused()) status.set_state(v1::PROBE_STATE_PAUSED);
      if (armed.ttl_ns() == 0) status.set_state(v1::PROBE_STATE_EXPIRED);
    }
    if (fill) fill(request);
    uplink_->Write(request);
    return sequence_;
  }

  const uint64_t id_;
  std::mutex mutex_;
  v1::ProbeStatus status_;
  v1::SetProbes order_;
  uint64_t sequence_ = 0;
  std::atomic<uint64_t> acknowledged_ = 0;
  std::atomic<size_t> orders_ = 0;
  std::optional<FakeUplink> uplink_;
  std::jthread reader_;
};

}  // namespace frametap::synthetic
