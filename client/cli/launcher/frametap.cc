#include <algorithm>
#include <string>

#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/package.h"

int main(int argc, char** argv) {
  std::string help_flag = "--help";
  const bool wants_help = argc > 1 && argv[1] == std::string_view("help");
  if (wants_help) {
    std::rotate(argv + 1, argv + 2, argv + argc);
    argv[argc - 1] = help_flag.data();
  }
  for (const auto& command : frametap::launcher::kCommands) {
    if (argc < 2 || argv[1] != command.name) continue;
    return wants_help ? command.main({help_flag}) : command.main({argv + 2, argv + argc});
  }
  return frametap::launcher::ExecProgram("frametap-cli", argv);
}
