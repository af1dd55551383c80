#include "server/control/probe_board.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/limits.h"
#include "proto/wire/status.h"
#include "server/control/fleet.h"
#include "server/control/probe_report.h"
#include "server/ingest/log.h"

namespace frametap {
namespace {

constexpr std::chrono::seconds kLease(15);
constexpr std::chrono::seconds kRenewalInterval(3);
constexpr std::chrono::minutes kIdleInterval(1);
constexpr int64_t kKeepSettledNs = 3'600'000'000'000;
constexpr size_t kMaxSettled = 256;

bool HasEnded(const v1::ProbeInfo& info) { return info.end() != v1::PROBE_END_UNSPECIFIED; }

int StageOf(const v1::ProbeInfo& info) { return int{HasEnded(info)} + int{info.settled()}; }

bool IsLeased(const v1::ProbeInfo& info) {
  return info.owner() == v1::PROBE_OWNER_FOREGROUND && !HasEnded(info);
}

bool IsFor(const v1::ProbeInfo& info, const v1::Process& process) {
  const auto has = [&labels = process.labels()](const auto& label) {
    const auto found = labels.find(label.first);
    return found != labels.end() && found->second == label.second;
  };
  return info.service() == process.service() &&
         std::all_of(info.labels().begin(), info.labels().end(), has);
}

bool CanFire(const v1::ProbeStatus* status) {
  return status != nullptr && (status->state() == v1::PROBE_STATE_ARMED ||
                               status->state() == v1::PROBE_STATE_NOT_LOADED);
}

}  // namespace

absl::Status ProbeBoard::Start() {
  if (store_.IsShared()) {
    FRAMETAP_TRY(Refresh());
  } else {
    FRAMETAP_ASSIGN(const std::vector<std::string> services, store_.ReadServices());
    const std::lock_guard changing(change_mutex_);
    for (const std::string& service : services) {
      for (const Registry kind : {Registry::kPauses, Registry::kProbes}) {
        FRAMETAP_ASSIGN(const auto entries, store_.ReadEntries(kind, service));
        FRAMETAP_TRY(Adopt({kind, service}, entries));
      }
    }
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  return absl::OkStatus();
}

absl::Status ProbeBoard::Refresh() {
  if (!store_.IsShared()) return absl::OkStatus();
  const std::lock_guard changing(change_mutex_);
  return CatchUp();
}

absl::Status ProbeBoard::CatchUp() {
  if (!store_.IsShared()) return absl::OkStatus();
  FRAMETAP_TRY(SavePauses());
  return watch_.Poll([this](const Shelf& shelf, const RegistryWatch::Entries& entries) {
    return Adopt(shelf, entries);
  });
}

absl::Status ProbeBoard::Adopt(const Shelf& shelf, const RegistryWatch::Entries& entries) {
  const std::string& service = shelf.service;
  if (shelf.registry == Registry::kProbes) return AdoptProbes(service, entries);
  const std::lock_guard lock(mutex_);
  bool changed = false;
  if (shelf.registry == Registry::kPauses) {
    const bool paused = !entries.empty() || unsaved_pauses_.contains(service);
    changed = paused ? paused_.insert(service).second : paused_.erase(service) > 0;
  } else {
    for (const std::string& renewal : entries) {
      const auto found = unsettled_.find(std::strtoull(renewal.c_str(), nullptr, 10));
      if (found == unsettled_.end() || !IsLeased(found->second.info)) continue;
      if (std::exchange(found->second.renewal, renewal) == renewal) continue;
      found->second.deadline = Clock::now() + kLease;
      changed = true;
    }
  }
  if (changed) Broadcast(service);
  return absl::OkStatus();
}

absl::Status ProbeBoard::AdoptProbes(const std::string& service,
                                     const RegistryWatch::Entries& entries) {
  std::map<uint64_t, v1::ProbeInfo> unmatched;
  for (v1::ProbeInfo& info : ProbesOf(service)) unmatched[info.probe().id()].Swap(&info);
  for (const std::string& entry : entries) {
    v1::ProbeInfo stored;
    if (!stored.ParseFromString(entry)) return absl::DataLossError("a stored probe is damaged");
    const auto known = unmatched.extract(stored.probe().id());
    if (known.empty() || StageOf(stored) > StageOf(known.mapped())) {
      Post(stored);
    } else if (StageOf(stored) < StageOf(known.mapped())) {
      FRAMETAP_TRY(Save(known.mapped()));  // A slower collector has written over it.
    }
  }
  for (const auto& [id, info] : unmatched) Drop(info);
  return absl::OkStatus();
}

void ProbeBoard::Greet(const v1::Process& process, CommandLine& line) {
  const std::lock_guard lock(mutex_);
  Tell(process, line);
}

absl::Status ProbeBoard::Add(const v1::ProbeInfo& info) {
  const std::lock_guard changing(change_mutex_);
  FRAMETAP_TRY(CatchUp());
  std::unique_lock lock(mutex_);
  const size_t siblings = std::ranges::count_if(unsettled_, [&info](const auto& entry) {
    return entry.second.info.service() == info.service();
  });
  lock.unlock();
  if (siblings >= kMaxProbes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("'", info.service(), "' has ", kMaxProbes,
                     " probes, which is the most. End one with `frametap probes rm ID`"));
  }
  FRAMETAP_TRY(store_.OpenHitLog(info.probe().id(), info.max_hits()));
  return Save(info);
}

absl::Status ProbeBoard::End(uint64_t id, v1::ProbeEnd cause) {
  const std::lock_guard changing(change_mutex_);
  FRAMETAP_TRY(CatchUp());
  std::optional<v1::ProbeInfo> info = Find(id);
  if (!info || HasEnded(*info)) return absl::OkStatus();
  info->set_end(cause);
  info->set_end_unix_ns(absl::GetCurrentTimeNanos());
  return Save(*info);
}

absl::Status ProbeBoard::Forget(uint64_t id) {
  const std::lock_guard changing(change_mutex_);
  const std::optional<v1::ProbeInfo> info = Find(id);
  if (!info) return absl::OkStatus();
  FRAMETAP_TRY(store_.DeleteEntry(Registry::kProbes, info->service(), id));
  Drop(*info);
  if (!store_.IsShared()) return absl::OkStatus();
  return store_.DeleteEntry(Registry::kLeases, info->service(), id);
}

void ProbeBoard::Drop(const v1::ProbeInfo& info) {
  const std::lock_guard lock(mutex_);
  settled_.erase(info.probe().id());
  if (unsettled_.erase(info.probe().id()) > 0) Broadcast(info.service());
}

absl::Status ProbeBoard::SetPaused(const std::string& service, bool paused) {
  if (paused) {
    // The off switch works even if the store does not.
    const std::lock_guard lock(mutex_);
    paused_.insert(service);
    unsaved_pauses_.insert(service);
    Broadcast(service);
  }
  const std::lock_guard changing(change_mutex_);
  if (paused) return SavePauses();
  FRAMETAP_TRY(store_.DeleteEntry(Registry::kPauses, service, 0));
  const std::lock_guard lock(mutex_);
  paused_.erase(service);
  unsaved_pauses_.erase(service);
  Broadcast(service);
  return absl::OkStatus();
}

absl::Status ProbeBoard::SavePauses() {
  for (std::unique_lock lock(mutex_); !unsaved_pauses_.empty();) {
    const std::string service = *unsaved_pauses_.begin();
    lock.unlock();
    FRAMETAP_TRY(store_.PutEntry(Registry::kPauses, service, 0, {}));
    lock.lock();
    unsaved_pauses_.erase(service);
  }
  return absl::OkStatus();
}

absl::Status ProbeBoard::Renew(uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto found = unsettled_.find(id);
  if (found == unsettled_.end() || !IsLeased(found->second.info)) return absl::OkStatus();
  const Clock::time_point deadline = Clock::now() + kLease;
  if (deadline - found->second.deadline < kRenewalInterval) return absl::OkStatus();
  found->second.deadline = deadline;
  const std::string service(found->second.info.service());
  Broadcast(service);
  if (!store_.IsShared()) return absl::OkStatus();
  // It names no time, so that collectors' clocks need not agree.
  const std::string renewal = found->second.renewal = absl::StrCat(id, " ", NewId());
  lock.unlock();
  return store_.PutEntry(Registry::kLeases, service, id, renewal);
}

std::optional<v1::ProbeInfo> ProbeBoard::Find(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = unsettled_.find(id); found != unsettled_.end()) return found->second.info;
  if (const auto found = settled_.find(id); found != settled_.end()) return found->second;
  return std::nullopt;
}

std::vector<v1::ProbeInfo> ProbeBoard::ProbesOf(const std::string& service) {
  const std::lock_guard lock(mutex_);
  std::vector<v1::ProbeInfo> probes;
  for (const auto& [id, entry] : unsettled_) {
    if (entry.info.service() == service) probes.push_back(entry.info);
  }
  for (const auto& [id, info] : settled_) {
    if (info.service() == service) probes.push_back(info);
  }
  return probes;
}

bool ProbeBoard::IsPaused(const std::string& service) {
  const std::lock_guard lock(mutex_);
  return paused_.contains(service);
}

void ProbeBoard::Run(const std::stop_token& stop) {
  for (absl::Status last_status; !stop.stop_requested();) {
    absl::Status status = Refresh();
    status.Update(ForgetOld());
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, kIdleInterval,
                      [this] { return store_.IsShared() || !unsettled_.empty(); });
    const std::map<uint64_t, Entry> entries = unsettled_;
    lock.unlock();
    for (const auto& [id, entry] : entries) {
      status.Update(HasEnded(entry.info) ? Settle(entry) : Tend(entry));
    }
    if (!status.ok() && status != last_status) LogWarning("cannot tend the probes", status);
    last_status = status;
    if (!stop.stop_requested()) std::this_thread::sleep_for(PollInterval(store_));
  }
}

absl::Status ProbeBoard::Tend(const Entry& entry) {
  const v1::ProbeInfo& info = entry.info;
  const uint64_t id = info.probe().id();
  if (info.max_hits() != 0) {
    FRAMETAP_ASSIGN(const uint64_t hits, store_.CountHits(id));
    if (hits >= info.max_hits()) return End(id, v1::PROBE_END_SPENT);
  }
  if (absl::GetCurrentTimeNanos() >= info.expiry_unix_ns()) return End(id, v1::PROBE_END_EXPIRED);
  if (IsLeased(info) && Clock::now() >= entry.deadline) return End(id, v1::PROBE_END_ABANDONED);
  return absl::OkStatus();
}

absl::Status ProbeBoard::Settle(const Entry& entry) {
  const uint64_t id = entry.info.probe().id();
  FRAMETAP_ASSIGN(const std::vector<Agent> agents,
                  ReadLiveAgents(store_, switchboard_, FilterOf(entry.info)));
  const auto is_awaited = [id](const Agent& agent) { return CanFire(FindStatus(agent, id)); };
  if (Clock::now() < entry.deadline && std::ranges::any_of(agents, is_awaited)) {
    return absl::OkStatus();
  }
  const std::lock_guard changing(change_mutex_);
  FRAMETAP_TRY(CatchUp());
  std::optional<v1::ProbeInfo> info = Find(id);
  if (!info || info->settled()) return absl::OkStatus();
  FRAMETAP_TRY(UpdateReport(store_, *info));
  info->set_settled(true);
  return Save(*info);
}

absl::Status ProbeBoard::ForgetOld() {
  std::unique_lock lock(mutex_);
  const auto oldest = std::ranges::min_element(
      settled_, {}, [](const auto& entry) { return entry.second.end_unix_ns(); });
  if (oldest == settled_.end()) return absl::OkStatus();
  const int64_t age_ns = absl::GetCurrentTimeNanos() - oldest->second.end_unix_ns();
  if (age_ns < kKeepSettledNs && settled_.size() <= kMaxSettled) return absl::OkStatus();
  const uint64_t id = oldest->first;
  lock.unlock();
  FRAMETAP_TRY(Forget(id));
  return ForgetOld();
}

absl::Status ProbeBoard::Save(const v1::ProbeInfo& info) {
  FRAMETAP_TRY(store_.PutEntry(Registry::kProbes, info.service(), info.probe().id(),
                               info.SerializeAsString()));
  Post(info);
  return absl::OkStatus();
}

void ProbeBoard::Post(const v1::ProbeInfo& info) {
  const std::lock_guard lock(mutex_);
  const uint64_t id = info.probe().id();
  if (info.settled()) {
    unsettled_.erase(id);
    settled_[id] = info;
  } else {
    unsettled_[id] = {info, Clock::now() + (HasEnded(info) ? AnswerWait(store_) : kLease)};
    changed_.notify_one();
  }
  Broadcast(info.service());
}

void ProbeBoard::Broadcast(const std::string& service) {
  for (const auto& [process, line] : switchboard_.SubscribersOf(service)) Tell(process, *line);
}

void ProbeBoard::Tell(const v1::Process& process, CommandLine& line) {
  v1::Command command;
  command.set_agent_id(process.agent_id());
  v1::SetProbes& order = *command.mutable_set_probes();
  order.set_paused(paused_.contains(process.service()));
  for (const auto& [id, entry] : unsettled_) {
    const v1::ProbeInfo& info = entry.info;
    if (!IsFor(info, process)) continue;
    std::chrono::nanoseconds left(
        HasEnded(info) ? 0 : info.expiry_unix_ns() - absl::GetCurrentTimeNanos());
    if (IsLeased(info))
      left = std::min<std::chrono::nanoseconds>(left, entry.deadline - Clock::now());
    v1::ArmedProbe& armed = *order.add_probes();
    *armed.mutable_probe() = info.probe();
    armed.set_ttl_ns(std::max<int64_t>(left.count(), 0));
    armed.set_max_hits(info.max_hits());
  }
  line.Send(command);
}

}  // namespace frametap
