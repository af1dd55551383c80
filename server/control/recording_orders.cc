#include "server/control/recording_orders.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "proto/wire/status.h"
#include "server/control/fleet.h"
#include "server/ingest/log.h"
#include "server/store/records.h"

namespace frametap {
namespace {

using std::chrono::nanoseconds;

// An agent that was between two collectors is still told to stop for so long.
constexpr std::chrono::seconds kStopLife(10);

nanoseconds TimeLeft(const v1::Recording& order) {
  return nanoseconds(order.start_unix_ns() + static_cast<int64_t>(order.duration_ns()) -
                     absl::GetCurrentTimeNanos());
}

}  // namespace

void Messenger::Tell(const v1::Recording& order, nanoseconds left) {
  if (std::exchange(recording_id_, order.id()) != order.id()) told_on_.clear();
  for (const v1::RecordedProcess& recorded : order.processes()) {
    const uint64_t agent_id = recorded.process().agent_id();
    const std::shared_ptr<CommandLine> line = switchboard_.LineTo(agent_id);
    if (line == nullptr || line == std::exchange(told_on_[agent_id], line).lock()) continue;
    v1::Command command;
    command.set_agent_id(agent_id);
    command.mutable_start_recording()->set_recording_id(order.id());
    command.mutable_start_recording()->set_duration_ns(left.count());
    line->Send(command);
  }
}

absl::Status PublishOrder(Store& store, const v1::Recording& recording) {
  if (!store.IsShared()) return absl::OkStatus();
  v1::Recording order;
  order.set_id(recording.id());
  order.set_start_unix_ns(recording.start_unix_ns());
  order.set_duration_ns(recording.duration_ns());
  for (const v1::RecordedProcess& recorded : recording.processes()) {
    order.add_processes()->mutable_process()->set_agent_id(recorded.process().agent_id());
  }
  return store.PutEntry(Registry::kRecordingOrders, recording.service(), 0,
                        order.SerializeAsString());
}

absl::Status WithdrawOrder(Store& store, const std::string& service) {
  if (!store.IsShared()) return absl::OkStatus();
  return store.DeleteEntry(Registry::kRecordingOrders, service, 0);
}

absl::StatusOr<bool> HasRunningOrder(Store& store, const std::string& service) {
  if (!store.IsShared()) return false;
  FRAMETAP_ASSIGN(const auto entries, store.ReadEntries(Registry::kRecordingOrders, service));
  v1::Recording order;
  if (!entries.empty()) FRAMETAP_TRY(Parse(entries.front(), order));
  return order.duration_ns() > 0 && TimeLeft(order).count() > 0;
}

OrderRelay::OrderRelay(Store& store, Switchboard& switchboard)
    : store_(store), switchboard_(switchboard) {
  if (store.IsShared()) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void OrderRelay::Run(const std::stop_token& stop) {
  RegistryWatch watch(store_, {Registry::kRecordingOrders});
  for (absl::Status last_status; !stop.stop_requested();) {
    const absl::Status status =
        watch.Poll([this](const Shelf& shelf, const RegistryWatch::Entries& entries) {
          return Adopt(shelf, entries);
        });
    if (std::exchange(last_status, status) != status && !status.ok()) {
      LogWarning("cannot pass on recordings", status);
    }
    std::erase_if(errands_, [](const auto& entry) {
      const v1::Recording& order = entry.second.order;
      return TimeLeft(order) <= (order.duration_ns() > 0 ? nanoseconds() : -kStopLife);
    });
    for (auto& [service, errand] : errands_) {
      const nanoseconds length(errand.order.duration_ns());
      errand.messenger.Tell(errand.order, std::clamp(TimeLeft(errand.order), {}, length));
    }
    std::this_thread::sleep_for(PollInterval(store_));
  }
}

absl::Status OrderRelay::Adopt(const Shelf& shelf, const RegistryWatch::Entries& entries) {
  if (entries.empty()) {
    errands_.erase(shelf.service);
    return absl::OkStatus();
  }
  const auto errand = errands_.try_emplace(shelf.service, Errand{{}, Messenger(switchboard_)});
  return Parse(entries.front(), errand.first->second.order);
}

}  // namespace frametap
