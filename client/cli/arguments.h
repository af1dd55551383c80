// The command line of a query, and the commands that act on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace frametap::cli {

// As typed. Each command reads the fields that main.cc declares for it.
struct Arguments {
  std::string collector;
  std::string service;
  std::string since;
  std::string until;
  std::vector<std::string> labels;
  bool json = false;
  std::optional<uint32_t> limit;  // Zero means all.
  std::string sort = "total";
  std::string output;
  std::string target;
  std::string snapshot_id;
  std::string path;
  std::string duration = "5s";
  std::string format = "perfetto";
  std::string recording;
};

// Each prints its answer. INVALID_ARGUMENT means wrong usage.
absl::Status Ps(const Arguments& arguments);
absl::Status Top(const Arguments& arguments);
absl::Status Flame(const Arguments& arguments);
absl::Status Snapshots(const Arguments& arguments);
absl::Status Show(const Arguments& arguments);
absl::Status Record(const Arguments& arguments);
absl::Status Export(const Arguments& arguments);
absl::Status Stop(const Arguments& arguments);

}  // namespace frametap::cli
