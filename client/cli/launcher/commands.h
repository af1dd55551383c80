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
int RunUplink(const Strings& arguments);

// Whether this is `python` with -E, -I or -S, each of which keeps our sitecustomize from running.
bool SkipsBootstrap(const Strings& command);

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view operands;
  std::string_view switches;  // Lines of help on those that are its own.
  std::string_view example;
  int (*main)(const Strings& arguments);
};

inline constexpr std::string_view kChildrenHelp =
    "  --children\n      Every Python below PID too, such as a server's workers.\n";

inline constexpr Command kRun = {
    .name = "run",
    .summary = "Run a command, and every Python under it, with the agent",
    .operands = "-- COMMAND...",
    .example = "frametap run --service shop -- gunicorn -w 2 app:app",
    .main = Run};
inline constexpr Command kAttach = {
    .name = "attach",
    .summary = "Put the agent into a Python that is already running",
    .operands = "PID",
    .switches = kChildrenHelp,
    .example = "frametap attach 4711 --service shop --children",
    .main = Attach};
inline constexpr Command kDetach = {.name = "detach",
                                    .summary = "Take the agent out of a running Python",
                                    .operands = "PID",
                                    .switches = kChildrenHelp,
                                    .example = "frametap detach 4711 --children",
                                    .main = Detach};
inline constexpr Command kConfig = {.name = "config",
                                    .summary = "Show each effective option and where it came from",
                                    .switches = "  --json\n      Print one JSON object a line.\n",
                                    .example = "frametap config --depth 6",
                                    .main = ShowConfig};
inline constexpr Command kUplink = {
    .name = "uplink",
    .summary = "Be the sidecar that sends the data of agents in other containers",
    .operands = "unix:/PATH",
    .switches =
        "  --config FILE, --collector ADDRESS, --backlog SIZE, --token-file FILE,\n"
        "  --tls-ca FILE, --tls-cert FILE, --tls-key FILE\n"
        "      As for `frametap run`. The other options are the service's.\n",
    .example = "frametap uplink --config service/frametap.toml unix:/run/frametap/uplink.sock",
    .main = RunUplink};
inline constexpr std::array kCommands = {kRun, kAttach, kDetach, kConfig, kUplink};

}  // namespace frametap::launcher
