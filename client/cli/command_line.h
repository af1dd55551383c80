#pragma once

#include <string>
#include <variant>
#include <vector>

#include "client/cli/commands/command.h"

namespace frametap::cli {

// Fills in the fields that the parameters point at, and returns the chosen command's action. If it
// has printed help or a refusal instead, it returns the exit code.
std::variant<Action, int> ParseCommandLine(const Command& root, std::vector<std::string> words);

// Writes an error to stderr.
void Complain(const std::string& message);

}  // namespace frametap::cli
