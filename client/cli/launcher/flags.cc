#include "client/cli/launcher/flags.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "proto/model/ascii.h"
#include "proto/model/option_sources.h"

namespace frametap::launcher {
namespace {

std::string OptionsHelp() {
  std::string text = "  --config FILE\n      Read options from FILE, not ./frametap.toml.\n";
  for (const OptionSpec& spec : AllOptions()) {
    text.append("  ").append(spec.Flag()).append(" ").append(spec.rule.placeholder);
    const std::string initial = spec.Text(Options());
    text += spec.TakesMany() ? "..." : initial.empty() ? "" : " [" + initial + "]";
    text.append("\n      ").append(spec.doc).append("\n");
  }
  return text + "\nThe agent's options are also FRAMETAP_* variables and keys in frametap.toml.\n";
}

}  // namespace

Problem ParseFlags(const Strings& arguments, Flags& flags) {
  std::map<const OptionSpec*, Strings> given;
  auto next = arguments.begin();
  while (next != arguments.end() && next->starts_with('-')) {
    const std::string& argument = *next++;
    if (argument == "--") break;
    if (argument == "--help" || argument == "-h") {
      flags.help = true;
      return std::nullopt;
    }
    const size_t equals = argument.find('=');
    const std::string flag = argument.substr(0, equals);
    const OptionSpec* spec = flag.starts_with("--") ? FindOptionAsTyped(flag.substr(2)) : nullptr;
    if (spec == nullptr && flag != "--config") return UnknownOption(flag, &OptionSpec::Flag);

    const bool joined = equals != std::string::npos;
    if (!joined && (next == arguments.end() || next->starts_with("--"))) {
      return ascii::Excerpt(flag) + " needs a value";
    }
    const std::string value = joined ? argument.substr(equals + 1) : *next++;
    if (spec == nullptr) {
      setenv(kFileVariable, value.c_str(), 1);
      continue;
    }
    Strings& items = given[spec];
    if (!spec->TakesMany()) items.clear();
    for (std::string& item : spec->Split(value)) items.push_back(std::move(item));
  }
  flags.operands.assign(next, arguments.end());
  for (const auto& [spec, items] : given) {
    if (Problem problem = flags.given.Set(*spec, items, spec->Flag())) {
      return spec->Flag() + ": " + *problem;
    }
  }
  return std::nullopt;
}

int PrintHelp(const Command& command, bool takes_options) {
  std::string text(command.summary);
  text.append("\nUsage: frametap ").append(command.name).append(" [OPTIONS] ");
  text.append(command.operands).append("\n\nOptions:\n").append(command.switches);
  if (takes_options) text += OptionsHelp();
  text.append("\nExample:\n  ").append(command.example).append("\n");
  std::fputs(text.c_str(), stdout);
  return 0;
}

int RefuseUsage(const Command& command, std::string_view problem) {
  Complain(problem);
  std::fprintf(stderr, "Run `frametap %s --help` for usage.\n", std::string(command.name).c_str());
  return kExitUsage;
}

void Complain(std::string_view message) {
  std::fprintf(stderr, "frametap: %s\n", std::string(message).c_str());
}

}  // namespace frametap::launcher
