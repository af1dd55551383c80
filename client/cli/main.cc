// Every command but the launcher's own. commands/ declares them.
#include <string>
#include <vector>

#include "client/cli/command_line.h"
#include "client/cli/completion.h"
#include "client/cli/launcher/commands.h"
#include "client/cli/text.h"

namespace frametap::cli {
namespace {

int Main(const std::vector<std::string>& words) {
  Arguments arguments;
  const Command root = Root(arguments);
  if (words.size() > 1 && words[0] == kCompleteCommand) {
    return PrintCompletions(root, arguments, {words.begin() + 1, words.end()})
               ? 0
               : launcher::kExitFailed;
  }
  const std::variant<Action, int> parsed = ParseCommandLine(root, words);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  absl::Status status = std::get<Action>(parsed)(arguments);
  status.Update(FlushStdout());
  if (status.ok()) return 0;
  Complain(std::string(status.message()));
  return absl::IsInvalidArgument(status) ? launcher::kExitUsage : launcher::kExitFailed;
}

}  // namespace
}  // namespace frametap::cli

int main(int argc, char** argv) { return frametap::cli::Main({argv + 1, argv + argc}); }
