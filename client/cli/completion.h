// Shell completion. The shells' scripts know no command: they ask `frametap __complete`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/commands/command.h"

namespace frametap::cli {

inline constexpr std::string_view kCompleteCommand = "__complete";

// Prints what the last of `words` may become, a line each, with a tab before any description.
// Returns whether there was anything. `root` points into `arguments`, which this fills in.
bool PrintCompletions(const Command& root, Arguments& arguments,
                      const std::vector<std::string>& words);

}  // namespace frametap::cli
