// The commands that the launcher carries out itself, since they need no collector.
#pragma once

#include <array>
#include <string_view>

#include "proto/model/options.h"

namespace frametap::launcher {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// Each takes the arguments after its name and returns the exit code. Run returns only if it could
// not start the program.
int Run(const Strings& arguments);
int ShowConfig(const Strings& arguments);

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*main)(const Strings& arguments);
};

inline constexpr Command kRun = {"run", "Run a command, and every Python under it, with the agent",
                                 Run};
inline constexpr Command kConfig = {"config", "Show each effective option and where it came from",
                                    ShowConfig};
inline constexpr std::array kCommands = {kRun, kConfig};

}  // namespace frametap::launcher
