#include "client/cli/commands/command.h"

#include <utility>

#include "client/cli/commands/parameters.h"

namespace frametap::cli {
namespace {

Commands ShellCommands(Arguments& to) {
  return {
      {"completion",
       Completion,
       "Print a script with which a shell completes commands, flags, services and functions",
       "source <(frametap completion bash)",
       {Parameter{"SHELL", "", &to.shell, "bash, zsh or fish", {"bash", "zsh", "fish"}}
            .Required()}},
  };
}

// For the Python client and the launcher.
Commands HiddenCommands(Arguments& to) {
  return {
      {.name = "__channel", .action = PrintChannel, .parameters = Connection(to)},
      {.name = "__ingest", .action = CheckIngest, .parameters = Connection(to)},
      {.name = "__time", .action = PrintTime, .parameters = {{"TIME", "", &to.since}}},
  };
}

}  // namespace

Parameter Parameter::Required() && {
  required = true;
  return std::move(*this);
}

Parameter Parameter::Needs(const char* other) && {
  needs = other;
  return std::move(*this);
}

Parameter Parameter::Excludes(const char* other) && {
  excludes = other;
  return std::move(*this);
}

Parameters operator+(Parameters left, const Parameters& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Command Root(Arguments& arguments) {
  Command root{.name = "frametap",
               .summary = "Frametap shows what running Python services are doing.",
               .example =
                   "frametap run --service shop -- gunicorn shop:app\n  frametap top shop\n\n"
                   "`frametap COMMAND --help` says more."};
  const auto add = [&root](const char* heading, Commands commands) {
    for (Command& command : commands) {
      command.heading = heading;
      root.subcommands.push_back(std::move(command));
    }
  };
  add("The agent", AgentCommands());
  add("Calls and times", CallCommands(arguments));
  add("Values and causes", ValueCommands(arguments));
  add("Probes", ProbeCommands(arguments));
  add("The collector", CollectorCommands(arguments));
  add("The shell", ShellCommands(arguments));
  add("", HiddenCommands(arguments));
  return root;
}

}  // namespace frametap::cli
