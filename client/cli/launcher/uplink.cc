// `frametap uplink`: reads the options, and becomes frametap-uplink.
#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/flags.h"
#include "client/cli/launcher/package.h"
#include "proto/host/spawn.h"
#include "proto/model/option_sources.h"

namespace frametap::launcher {

int RunUplink(const Strings& arguments) {
  Flags flags;
  if (const Problem problem = ParseFlags(arguments, flags)) return RefuseUsage(kUplink, *problem);
  if (flags.help) return PrintHelp(kUplink, /*takes_options=*/false);
  if (flags.operands.size() != 1 || !flags.operands[0].starts_with("unix:/")) {
    return RefuseUsage(kUplink,
                       "end with the socket's absolute path, as in `frametap uplink "
                       "unix:/run/frametap/uplink.sock`");
  }
  Settings loaded;
  if (const Problem problem = LoadSettings(flags.given, loaded)) {
    Complain(*problem);
    return kExitFailed;
  }
  // Someone who set a redaction rule here would believe that it holds.
  for (const OptionSpec& spec : AllOptions()) {
    const bool is_ours = kUplink.switches.contains(spec.Flag() + " ");
    if (is_ours || !loaded.IsSet(spec)) continue;
    return RefuseUsage(kUplink, std::string(loaded.Source(spec)) + ": " + std::string(spec.name) +
                                    " has no effect on an uplink: set it on the service");
  }
  const Strings words = {"frametap-uplink", flags.operands[0], loaded.Mangle()};
  return ExecProgram(words[0], ArgumentVector(words).data());
}

}  // namespace frametap::launcher
