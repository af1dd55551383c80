// What `frametap doctor` finds, and the checks that need no collector.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/model/options.h"

namespace frametap::cli {

struct Finding {
  enum Level : uint8_t { kOk, kWarning, kProblem };

  Level level;
  std::string check;  // A fixed word, for scripts.
  std::string text;
  std::string remedy;
};

using Findings = std::vector<Finding>;

// Which Pythons this installation has an agent for.
void CheckInstallation(Findings& findings);

// Looks at this host's processes and the uplinks' logs. `options` say where this command looks,
// `service` may be empty, and `has_data` is whether a process that is asked about reports there.
void CheckHost(const Options& options, const std::string& service, bool has_data,
               Findings& findings);

}  // namespace frametap::cli
