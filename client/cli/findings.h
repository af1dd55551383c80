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

// Whether a process that is asked about reports to the collector.
enum class Data : uint8_t { kComes, kAbsent, kUnknown };

// Looks at this host's processes and the uplinks' logs. `options` say where this command looks, and
// `service` may be empty.
void CheckHost(const Options& options, const std::string& service, Data data, Findings& findings);

}  // namespace frametap::cli
