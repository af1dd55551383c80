// How to reach a collector, as plain data, so that the Python client can go by it too.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "proto/wire/credentials.h"

namespace frametap {

struct ChannelPlan {
  std::string address;  // That of the local collector holds in this process only.
  std::string token;    // Empty if there is none.
  bool tls = false;
  // PEM text. With no authorities, the system's are trusted.
  std::string authorities;
  std::string certificates;
  std::string key;
  std::map<std::string, int> arguments;  // gRPC's channel arguments.
};

// Takes what OpenChannel() takes, and reads the files.
absl::StatusOr<ChannelPlan> PlanChannel(const std::string& collector,
                                        const Credentials& credentials);

}  // namespace frametap
