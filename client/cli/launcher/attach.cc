// `frametap attach` and `frametap detach`: read the command line, and become frametap-attach.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/flags.h"
#include "client/cli/launcher/package.h"
#include "proto/host/spawn.h"
#include "proto/model/ascii.h"
#include "proto/model/option_sources.h"

namespace frametap::launcher {
namespace {

// Flags may stand on either side of the pid. Each but --help has a value.
void MoveOperandsLast(Strings& arguments) {
  Strings flags;
  Strings operands;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    const bool is_flag = next->starts_with("--") || *next == "-h";
    if (*next == "--") continue;
    (is_flag ? flags : operands).push_back(*next);
    const bool takes_next = is_flag && !next->contains('=');
    if (takes_next && next + 1 != arguments.end()) flags.push_back(*++next);
  }
  arguments = std::move(flags);
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), operands.begin(), operands.end());
}

Problem CheckOperands(const Command& command, const Strings& operands) {
  if (operands.empty()) {
    return "name the process, as in `frametap " + std::string(command.name) + " 1234`";
  }
  if (operands.size() > 1) return "unexpected argument " + ascii::Excerpt(operands[1]);
  const std::string& pid = operands[0];
  if (pid.size() > 9 || !std::ranges::all_of(pid, ascii::IsDigit) ||
      pid.find_first_not_of('0') == std::string::npos) {
    return "'" + ascii::Excerpt(pid) + "' is no pid: `pgrep -af python` lists some";
  }
  return std::nullopt;
}

// The command line's program asks the collector, and says what is wrong.
bool MaySend(const Options& options) {
  Strings words = {"frametap-cli", "__ingest"};
  for (const auto& [flag, value] :
       {std::pair("--collector=", options.collector),
        std::pair("--token-file=", options.token_file), std::pair("--tls-ca=", options.tls_ca),
        std::pair("--tls-cert=", options.tls_cert), std::pair("--tls-key=", options.tls_key)}) {
    if (!value.empty()) words.push_back(flag + value);
  }
  const pid_t child = fork();
  if (child == 0) _exit(ExecProgram(words[0], ArgumentVector(words).data()));
  int status = 0;
  return waitpid(child, &status, 0) != child || status == 0;
}

int Exec(const Command& command, const std::string& pid, bool children, const Settings& settings) {
#ifndef __x86_64__
  Complain("attach and detach work on x86-64 only: start the service with `frametap run`");
  return kExitFailed;
#endif
  const Strings words = {"frametap-attach", std::string(command.name), pid,
                         children ? "tree" : "one", settings.Mangle()};
  return ExecProgram(words[0], ArgumentVector(words).data());
}

}  // namespace

int Attach(const Strings& arguments) {
  Strings others = arguments;
  const bool children = std::erase(others, "--children") != 0;
  MoveOperandsLast(others);
  Flags flags;
  if (const Problem problem = ParseFlags(others, flags)) return RefuseUsage(kAttach, *problem);
  if (flags.help) return PrintHelp(kAttach);
  if (const Problem problem = CheckOperands(kAttach, flags.operands)) {
    return RefuseUsage(kAttach, *problem);
  }
  Settings loaded;
  if (const Problem problem = LoadSettings(flags.given, loaded)) {
    Complain(*problem);
    return kExitFailed;
  }
  if (!loaded.options().collector.empty() && !MaySend(loaded.options())) return kExitFailed;
  return Exec(kAttach, flags.operands[0], children, loaded);
}

int Detach(const Strings& arguments) {
  Strings others = arguments;
  if (std::erase(others, "--help") + std::erase(others, "-h") != 0) {
    return PrintHelp(kDetach, /*takes_options=*/false);
  }
  const bool children = std::erase(others, "--children") != 0;
  if (const Problem problem = CheckOperands(kDetach, others)) return RefuseUsage(kDetach, *problem);
  return Exec(kDetach, others[0], children, {});
}

}  // namespace frametap::launcher
