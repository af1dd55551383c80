// The agent's options on a command line.
#pragma once

#include <string_view>

#include "client/cli/launcher/commands.h"
#include "proto/model/settings.h"

namespace frametap::launcher {

struct Flags {
  Settings given;
  bool help = false;
  Strings operands;  // From the first argument that is no flag, or after `--`.
};

// `--config FILE` takes effect at once, by setting FRAMETAP_CONFIG.
Problem ParseFlags(const Strings& arguments, Flags& flags);

// Both return the exit code.
int PrintHelp(const Command& command, bool takes_options = true);
int RefuseUsage(const Command& command, std::string_view problem);

// Writes one line to stderr.
void Complain(std::string_view message);

}  // namespace frametap::launcher
