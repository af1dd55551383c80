#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <print>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/cli/launcher/commands.h"
#include "client/cli/text.h"
#include "proto/model/suggest.h"
#include "proto/model/utf8.h"

namespace frametap::cli {
namespace {

using launcher::kExitUsage;

CLI::Option* Bind(CLI::App& app, const Parameter& parameter, bool* field) {
  return app.add_flag(parameter.name, *field);
}

CLI::Option* Bind(CLI::App& app, const Parameter& parameter, uint16_t* port) {
  return app.add_option(parameter.name, *port)->check(CLI::Range(1, 65535).description(""));
}

CLI::Option* Bind(CLI::App& app, const Parameter& parameter, std::monostate /*field*/) {
  return app.add_option(parameter.name);
}

template <typename Field>
CLI::Option* Bind(CLI::App& app, const Parameter& parameter, Field* field) {
  return app.add_option(parameter.name, *field)->allow_extra_args(false);
}

void Declare(const Command& command, CLI::App& app) {
  std::vector<CLI::Option*> options;
  for (const Parameter& parameter : command.parameters) {
    options.push_back(
        std::visit([&](auto field) { return Bind(app, parameter, field); }, parameter.field));
    options.back()
        ->description(parameter.help)
        ->type_name(parameter.type)
        ->required(parameter.required)
        ->group(parameter.heading);
  }
  for (size_t index = 0; index < options.size(); ++index) {
    const Parameter& parameter = command.parameters[index];
    if (!parameter.needs.empty()) options[index]->needs(parameter.needs);
    if (!parameter.excludes.empty()) options[index]->excludes(parameter.excludes);
  }
  for (const Command& subcommand : command.subcommands) {
    CLI::App& child = *app.add_subcommand(subcommand.name, subcommand.summary);
    app.get_parent() == nullptr ? child.group(subcommand.heading) : child.fallthrough();
    if (!subcommand.alias.empty()) child.alias(subcommand.alias);
    Declare(subcommand, child);
  }
}

// The innermost command that was named, and the words that name it.
const Command& Chosen(const Command* command, const CLI::App& app, std::string& path) {
  path += command->name + " ";
  for (const Command& subcommand : command->subcommands) {
    const CLI::App& child = *app.get_subcommand(subcommand.name);
    if (child.parsed()) return Chosen(&subcommand, child, path);
  }
  return *command;
}

// As a footer, newer versions of CLI11 would wrap the example, which must stay one line.
void PrintHelp(const CLI::App& app, const Command& command, std::FILE* stream) {
  const std::string help(absl::StripTrailingAsciiWhitespace(app.help()));
  std::print(stream, "{}\n\nExample:\n  {}\n", help, command.example);
}

// Names the first word that was not understood, with the names near it.
std::string Diagnose(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  if (extras.empty()) return error.what();
  const std::string word = extras.front().substr(0, extras.front().find('='));
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  std::vector<std::string> known;
  if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands({})) {
      if (!command->get_group().empty()) known.push_back(command->get_name());
    }
  } else if (word.starts_with('-')) {
    for (const CLI::Option* option : chosen[0]->get_options()) {
      if (option->nonpositional()) known.push_back(option->get_name());
    }
  }
  if (!app.remaining().empty() && !chosen.empty()) {
    return "'" + word + "' must come after the command";
  }
  const std::string near = DidYouMean(word, known);
  return (chosen.empty() ? "unknown command '" : "unexpected '") + word + "'" +
         (near.empty() ? "" : "; " + near);
}

}  // namespace

std::variant<Action, int> ParseCommandLine(const Command& root, std::vector<std::string> words) {
  if (const auto word = std::ranges::find_if_not(words, IsUtf8); word != words.end()) {
    Complain(*word + " is not UTF-8");
    return kExitUsage;
  }
  CLI::App app(root.summary, root.name);
  app.set_version_flag("--version", "frametap " FRAMETAP_VERSION);
  app.require_subcommand(0, 1);
  Declare(root, app);
  std::string path;
  try {
    std::ranges::reverse(words);  // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    PrintHelp(app, Chosen(&root, app, path), stdout);
    return 0;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const Command& command = Chosen(&root, app, path);
    const bool lacks_one = error.get_name() == "RequiredError" && app.remaining_size(true) == 0;
    Complain(Diagnose(app, error) + (lacks_one ? ", as in:\n" + command.example : ""));
    std::fprintf(stderr, "See `%s--help`.\n", path.c_str());
    return kExitUsage;
  }
  const Command& command = Chosen(&root, app, path);
  if (command.action != nullptr) return command.action;
  PrintHelp(app, command, stderr);
  return kExitUsage;
}

void Complain(const std::string& message) {
  // A caret under a condition takes a line of its own.
  const char* margin = "frametap: ";
  for (const absl::string_view line : absl::StrSplit(message, '\n', absl::SkipEmpty())) {
    std::fprintf(stderr, "%s%s\n", margin, Printable({line.data(), line.size()}).c_str());
    margin = "  ";
  }
}

}  // namespace frametap::cli
