// The probes and pauses that services are to have. They are kept in the registry, and agents are
// told of each change at once.
//
// A probe is live, then ended, then settled. Agents are still sent an ended probe, with no time
// left, so that they stop and send their last counts and hits. Once they have, or have had time to,
// the counts are kept, the probe is taken from them, and it stays here for an hour.
//
// The boards of a shared store follow one another through its registry. Any of them may end or
// settle a probe, and none lets a probe go back a stage.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "frametap/v1/control.pb.h"
#include "server/control/registry_watch.h"
#include "server/control/switchboard.h"
#include "server/store/store.h"

namespace frametap {

// Thread-safe.
class ProbeBoard {
 public:
  ProbeBoard(Store& store, Switchboard& switchboard) : store_(store), switchboard_(switchboard) {}

  // Reads the registry, and starts the thread that ends probes at their limits. Call it first.
  absl::Status Start();

  // Takes in what other collectors have changed. The thread does so several times a second.
  absl::Status Refresh();

  // Tells an agent what it is to have. Never waits for the store.
  void Greet(const v1::Process& process, CommandLine& line);

  // Each is durable once it has returned OK.
  absl::Status Add(const v1::ProbeInfo& info);
  absl::Status End(uint64_t id, v1::ProbeEnd cause);
  absl::Status Forget(uint64_t id);
  absl::Status SetPaused(const std::string& service, bool paused);

  // Keeps a foreground probe alive for a while more.
  absl::Status Renew(uint64_t id);

  // As kept: see UpdateReport().
  std::optional<v1::ProbeInfo> Find(uint64_t id);
  std::vector<v1::ProbeInfo> ProbesOf(const std::string& service);
  bool IsPaused(const std::string& service);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    v1::ProbeInfo info;
    // When a foreground probe's lease is over, or an ended one is settled regardless.
    Clock::time_point deadline;
    std::string renewal;  // The latest that is known of the registry's.
  };

  void Run(const std::stop_token& stop);
  absl::Status Tend(const Entry& entry);
  absl::Status Settle(const Entry& entry);
  absl::Status ForgetOld();
  // These need `change_mutex_`.
  absl::Status CatchUp();
  absl::Status Adopt(const Shelf& shelf, const RegistryWatch::Entries& entries);
  absl::Status AdoptProbes(const std::string& service, const RegistryWatch::Entries& entries);
  absl::Status SavePauses();
  absl::Status Save(const v1::ProbeInfo& info);
  // Puts it on the board, and tells the agents.
  void Post(const v1::ProbeInfo& info);
  void Drop(const v1::ProbeInfo& info);
  // These need `mutex_`, which keeps commands in order.
  void Broadcast(const std::string& service);
  void Tell(const v1::Process& process, CommandLine& line);

  Store& store_;
  Switchboard& switchboard_;
  std::mutex change_mutex_;  // Held from reading an entry until it is saved. Taken first.
  RegistryWatch watch_{store_, {Registry::kProbes, Registry::kPauses, Registry::kLeases}};
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<uint64_t, Entry> unsettled_;
  std::map<uint64_t, v1::ProbeInfo> settled_;
  std::set<std::string> paused_;
  std::set<std::string> unsaved_pauses_;
  std::jthread thread_;
};

}  // namespace frametap
