// The launcher carries these out. They are here to be listed, suggested and completed.
#include "client/cli/commands/command.h"
#include "client/cli/launcher/commands.h"
#include "proto/model/option_table.h"

namespace frametap::cli {
namespace {

Parameters AgentOptions() {
  Parameters parameters = {{"--config", "FILE", {}, "Read options from FILE"}};
  for (const OptionSpec& spec : AllOptions()) {
    Parameter parameter{spec.Flag(), std::string(spec.rule.placeholder), {}, std::string(spec.doc)};
    if (spec.rule.kind == OptionKind::kMode) parameter.choices = {"auto", "all", "off"};
    if (spec.rule.kind == OptionKind::kSwitch) parameter.choices = {"true", "false"};
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

Command Of(const launcher::Command& command, Parameters parameters) {
  return {.name = std::string(command.name),
          .summary = std::string(command.summary),
          .parameters = std::move(parameters)};
}

}  // namespace

Commands AgentCommands() {
  const Parameters options = AgentOptions();
  const Parameters process = {{"PID"}, {"--children", "", {}, "Every Python below PID too"}};
  Parameters connection = options;
  std::erase_if(connection, [](const Parameter& parameter) {
    return !launcher::kUplink.switches.contains(parameter.name + " ");
  });
  return {Of(launcher::kRun, options + Parameters{{"COMMAND"}}),
          Of(launcher::kAttach, options + process), Of(launcher::kDetach, process),
          Of(launcher::kConfig, options + Parameters{{"--json", "", {}, "Print JSON"}}),
          Of(launcher::kUplink, connection + Parameters{{"ADDRESS"}})};
}

}  // namespace frametap::cli
