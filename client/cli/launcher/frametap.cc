#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/package.h"

int main(int argc, char** argv) {
  for (const auto& command : frametap::launcher::kCommands) {
    if (argc > 1 && argv[1] == command.name) return command.main({argv + 2, argv + argc});
  }
  return frametap::launcher::ExecProgram("frametap-cli", argv);
}
