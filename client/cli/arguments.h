// The command line of a query, and the commands that act on it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace frametap::cli {

// As typed. Each command reads the fields that commands/ declares for it.
struct Arguments {
  // By name, the options that say how to reach the collector.
  std::string config;
  std::map<std::string, std::string> connection;
  std::string service;
  std::string since;
  std::string until;
  std::vector<std::string> labels;
  bool json = false;
  bool notes_to_stderr = false;
  std::optional<uint32_t> limit;  // Zero means all.
  std::string sort;
  std::vector<std::string> baseline;
  bool own_code = false;
  std::vector<std::string> packages;
  std::string page;
  std::string output;
  std::string target;
  std::string snapshot_id;
  std::string other_snapshot_id;
  std::string path;
  std::string duration = "5s";
  std::string format = "perfetto";
  std::string recording;
  std::string probe_id;
  std::string condition;
  bool errors = false;
  bool failed = false;
  bool full = false;
  std::vector<std::string> capture;
  bool lines = false;
  bool c_calls = false;
  bool background = false;
  std::optional<std::string> over;
  std::optional<std::string> ttl;
  std::optional<uint32_t> hits;  // Zero means no limit.
  std::optional<uint32_t> rate;
  std::string folder;
  std::vector<std::string> hosts;
  uint16_t port = 7477;
  uint16_t dashboard_port = 0;  // Zero means any.
  bool mutual = false;
  std::string tokens;
  std::string token_name;
  std::vector<std::string> roles;
  std::string shell;
};

// Each prints its answer. INVALID_ARGUMENT means wrong usage.
absl::Status Ps(const Arguments& arguments);
absl::Status Top(const Arguments& arguments);
absl::Status Flame(const Arguments& arguments);
absl::Status Function(const Arguments& arguments);
absl::Status Explain(const Arguments& arguments);
absl::Status Diff(const Arguments& arguments);
absl::Status Snapshots(const Arguments& arguments);
absl::Status Show(const Arguments& arguments);
absl::Status Errors(const Arguments& arguments);
absl::Status Crashes(const Arguments& arguments);
absl::Status Watch(const Arguments& arguments);
absl::Status Trace(const Arguments& arguments);
absl::Status Probes(const Arguments& arguments);
absl::Status RemoveProbe(const Arguments& arguments);
absl::Status Pause(const Arguments& arguments);
absl::Status Resume(const Arguments& arguments);
absl::Status Record(const Arguments& arguments);
absl::Status Export(const Arguments& arguments);
absl::Status Dashboard(const Arguments& arguments);
absl::Status Stop(const Arguments& arguments);
absl::Status Setup(const Arguments& arguments);
absl::Status AddToken(const Arguments& arguments);
absl::Status RemoveToken(const Arguments& arguments);
absl::Status ListTokens(const Arguments& arguments);
absl::Status Audit(const Arguments& arguments);
absl::Status Backup(const Arguments& arguments);
absl::Status Metrics(const Arguments& arguments);
absl::Status Doctor(const Arguments& arguments);
absl::Status Completion(const Arguments& arguments);
absl::Status CheckIngest(const Arguments& arguments);
absl::Status PrintChannel(const Arguments& arguments);
absl::Status PrintTime(const Arguments& arguments);

}  // namespace frametap::cli
