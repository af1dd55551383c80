// The commands that the launcher carries out itself, since they need no collector.
#pragma once

#include <array>
#include <string_view>

#include "proto/model/options.h"

namespace frametap::launcher {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// Each takes the arguments after its name and returns the exit code. One that becomes another
// program returns only if it could not.
int Run(const Strings& arguments);
int Attach(const Strings& arguments);
int Detach(const Strings& arguments);
int ShowConfig(const Strings& arguments);

// Whether this is `python` with -E, -I or -S, each of which keeps our sitecustomize from running.
bool SkipsBootstrap(const Strings& command);

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*main)(const Strings& arguments);
};

inline constexpr Command kRun = {"run", "Run a command, and every Python under it, with the agent",
                                 Run};
inline constexpr Command kAttach = {"attach", "Put the agent into a Python that is already running",
                                    Attach};
inline constexpr Command kDetach = {"detach", "Take the agent out of a running Python", Detach};
inline constexpr Command kConfig = {"config", "Show each effective option and where it came from",
                                    ShowConfig};
inline constexpr std::array kCommands = {kRun, kAttach, kDetach, kConfig};

}  // namespace frametap::launcher
