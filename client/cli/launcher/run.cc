// `frametap run`: sets the variables that make Python load the agent, and becomes the command.
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/flags.h"
#include "client/cli/launcher/package.h"
#include "proto/host/spawn.h"
#include "proto/model/ascii.h"
#include "proto/model/option_sources.h"

namespace frametap::launcher {
namespace {

// As in a shell.
constexpr int kExitNotExecutable = 126;
constexpr int kExitNotFound = 127;

Problem ExportAgent(const Settings& given) {
  Settings loaded;
  if (Problem problem = LoadSettings(given, loaded)) return problem;
  const std::optional<std::string> package = FindPackage();
  if (!package) return std::string(kPackageMissing);
  if (package->contains(':')) {
    return "PYTHONPATH cannot hold " + *package + ": install frametap in a path with no colon";
  }
  for (const auto& [name, value] : ChildVariables(given, loaded, *package)) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  // Here, and not by the first Python, so that those of a shell script share an uplink too.
  const std::string tree = std::to_string(getpid()) + "-" + std::to_string(std::time(nullptr));
  setenv(kUplinkVariable, tree.c_str(), 0);
  return std::nullopt;
}

int Exec(const Strings& command) {
  execvp(command[0].c_str(), ArgumentVector(command).data());

  const int error = errno;
  const std::string name = ascii::Excerpt(command[0], 1024);
  const std::string hint = name.ends_with(".py") ? "try `frametap run -- python " + name + "`"
                           : error == ENOENT     ? "check its name, PATH and any #! line"
                                                 : "check that it is a program you may run";
  Complain("cannot run " + name + ": " + std::strerror(error) + ": " + hint);
  return error == ENOENT ? kExitNotFound : kExitNotExecutable;
}

}  // namespace

bool SkipsBootstrap(const Strings& command) {
  if (!command[0].substr(command[0].rfind('/') + 1).starts_with("python")) return false;
  for (size_t i = 1; i < command.size() && command[i].starts_with('-'); ++i) {
    const std::string& flags = command[i];
    const size_t found = flags.find_first_of("EIScmWX");
    if (flags.starts_with("--") || found == std::string::npos) continue;
    if (flags[found] != 'W' && flags[found] != 'X') return flags[found] < 'a';
    if (found + 1 == flags.size()) ++i;  // Its value is the next argument.
  }
  return false;
}

int Run(const Strings& arguments) {
  Flags flags;
  if (const Problem problem = ParseFlags(arguments, flags)) return RefuseUsage(kRun, *problem);
  if (flags.help) return PrintHelp(kRun);
  if (flags.operands.empty()) {
    return RefuseUsage(kRun, "name the command to run, as in `frametap run -- python app.py`");
  }
  if (const Problem problem = ExportAgent(flags.given)) {
    Complain("the agent is off: " + *problem);
  } else if (SkipsBootstrap(flags.operands)) {
    Complain(
        "the agent is off: Python does not load it under -E, -I or -S: drop the flag, or call "
        "frametap.start()");
  }
  return Exec(flags.operands);
}

}  // namespace frametap::launcher
