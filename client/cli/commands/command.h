// Commands as plain data. Parsing, help and completion all go by these declarations. Only
// command_line.cc includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/arguments.h"

namespace frametap::cli {

// An option, or an operand if its name has no dash.
struct Parameter {
  std::string name;
  std::string type;  // Stands for an option's value in help. A switch has none.
  // A field of Arguments, or nothing if it is the launcher that reads it.
  std::variant<std::monostate, bool*, uint16_t*, std::string*, std::optional<std::string>*,
               std::optional<uint32_t>*, std::vector<std::string>*>
      field;
  std::string help;
  std::vector<std::string> choices;  // For completion. The command checks the value.
  bool required = false;
  std::string needs;  // Each names another option of the command.
  std::string excludes;
  std::string heading = "Options";

  bool IsOperand() const { return !name.starts_with('-'); }

  Parameter Required() &&;
  Parameter Needs(const char* other) &&;
  Parameter Excludes(const char* other) &&;
};

using Parameters = std::vector<Parameter>;
Parameters operator+(Parameters left, const Parameters& right);

using Action = absl::Status (*)(const Arguments&);

struct Command {
  std::string name;
  Action action = nullptr;
  std::string summary;
  std::string example;  // A line for a shell.
  Parameters parameters;
  std::vector<Command> subcommands;  // They take this one's options too.
  std::string alias;
  std::string heading;  // In the list of commands, which leaves out those that have none.
};

using Commands = std::vector<Command>;

// `frametap` itself. Its parameters point into `arguments`, as do those of each group below.
Command Root(Arguments& arguments);

Commands AgentCommands();
Commands CallCommands(Arguments& arguments);
Commands ValueCommands(Arguments& arguments);
Commands ProbeCommands(Arguments& arguments);
Commands CollectorCommands(Arguments& arguments);

}  // namespace frametap::cli
