#include "client/cli/completion.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "client/cli/query.h"
#include "proto/host/home.h"

namespace frametap::cli {
namespace {

constexpr absl::Duration kKeyWait = absl::Seconds(2);

// Each word with its description.
using Candidates = std::map<std::string, std::string>;

// A key that is pressed in passing must not start a collector.
absl::StatusOr<Client> ConnectIfRunning(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Options options, OptionsOf(arguments));
  if (!options.collector.empty()) {
    return Client::Connect(options.collector, Credentials::Of(options), kKeyWait);
  }
  std::error_code error;
  if (!std::filesystem::exists(HomeFile(kSocketFile), error) || !PrepareHome().empty()) {
    return absl::NotFoundError("no local collector runs");
  }
  return Client::Connect("unix:" + HomeSocketPath(), {}, kKeyWait);
}

// Services choose their names, and a shell puts a candidate on its line unquoted.
void AddIfPlain(const std::string& name, Candidates& candidates) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-' || c == '/';
  };
  if (!name.starts_with('-') && std::ranges::all_of(name, is_plain)) candidates[name];
}

absl::Status AddServices(const Arguments& arguments, Candidates& candidates) {
  FRAMETAP_ASSIGN(const Client client, ConnectIfRunning(arguments));
  FRAMETAP_ASSIGN(const v1::ListProcessesResponse response, client.ListProcesses({}));
  for (const auto& info : response.processes()) AddIfPlain(info.process().service(), candidates);
  return absl::OkStatus();
}

absl::Status AddFunctions(const Arguments& arguments, Candidates& candidates) {
  FRAMETAP_ASSIGN(const Client client, ConnectIfRunning(arguments));
  v1::TopRequest request;
  request.mutable_selection()->set_service(arguments.service);
  FRAMETAP_ASSIGN(const v1::TopResponse response, client.Top(request));
  for (const auto& row : response.functions()) AddIfPlain(row.function().name(), candidates);
  return absl::OkStatus();
}

std::string* TextField(const Parameter& parameter) {
  std::string* const* field = std::get_if<std::string*>(&parameter.field);
  return field == nullptr ? nullptr : *field;
}

// `--output`, for `-o,--output`.
std::string LongName(const Parameter& option) {
  return option.name.substr(option.name.find(',') + 1);
}

// Follows a line word by word, and knows what may come next.
class Line {
 public:
  Line(const Command& root, Arguments& arguments) : arguments_(arguments) { Enter(root); }

  void Read(const std::string& word) {
    const auto subcommand = std::ranges::find(command_->subcommands, word, &Command::name);
    if (awaited_ != nullptr) {
      Set(*std::exchange(awaited_, nullptr), word);
    } else if (word == "--") {
      is_over_ = true;
    } else if (word.starts_with('-')) {
      const size_t equals = word.find('=');
      awaited_ = OptionWithValue(word.substr(0, equals));
      if (awaited_ != nullptr && equals != std::string::npos) Read(word.substr(equals + 1));
    } else if (subcommand != command_->subcommands.end()) {
      Enter(*subcommand);
    } else if (!operands_.empty()) {
      is_over_ |= operands_.front()->name == "COMMAND";
      Set(*operands_.front(), word);
      operands_.erase(operands_.begin());
    }
  }

  Candidates Next(const std::string& start) const {
    if (is_over_) return {};
    if (awaited_ != nullptr) return Values(*awaited_);
    Candidates candidates;
    if (const size_t equals = start.find('='); equals != std::string::npos) {
      const Parameter* option = OptionWithValue(start.substr(0, equals));
      if (option == nullptr) return {};
      for (const auto& value : Values(*option)) candidates[LongName(*option) + "=" + value.first];
    } else if (start.starts_with('-') || (operands_.empty() && command_->subcommands.empty())) {
      candidates["--help"] = "Show help, with an example";
      for (const Parameter* option : options_) candidates[LongName(*option)] = option->help;
    } else {
      if (!operands_.empty()) candidates = Values(*operands_.front());
      for (const Command& subcommand : command_->subcommands) {
        if (!subcommand.summary.empty()) candidates[subcommand.name] = subcommand.summary;
      }
    }
    return candidates;
  }

 private:
  void Enter(const Command& command) {
    command_ = &command;
    operands_.clear();
    for (const Parameter& parameter : command.parameters) {
      (parameter.IsOperand() ? operands_ : options_).push_back(&parameter);
    }
  }

  static void Set(const Parameter& parameter, const std::string& value) {
    if (std::string* field = TextField(parameter)) *field = value;
  }

  const Parameter* OptionWithValue(const std::string& name) const {
    for (const Parameter* option : options_) {
      const bool matches = LongName(*option) == name || option->name.starts_with(name + ",");
      if (matches && !option->type.empty()) return option;
    }
    return nullptr;
  }

  Candidates Values(const Parameter& parameter) const {
    Candidates candidates;
    for (const std::string& choice : parameter.choices) candidates[choice];
    const std::string* field = TextField(parameter);
    if (field == &arguments_.service) AddServices(arguments_, candidates).IgnoreError();
    if (field == &arguments_.target) AddFunctions(arguments_, candidates).IgnoreError();
    return candidates;
  }

  const Arguments& arguments_;
  const Command* command_ = nullptr;
  std::vector<const Parameter*> options_;
  std::vector<const Parameter*> operands_;  // Those still to come.
  const Parameter* awaited_ = nullptr;      // The option whose value comes next.
  bool is_over_ = false;                    // The rest is another program's.
};

}  // namespace

bool PrintCompletions(const Command& root, Arguments& arguments,
                      const std::vector<std::string>& words) {
  Line line(root, arguments);
  for (size_t index = 0; index + 1 < words.size(); ++index) line.Read(words[index]);
  std::string text;
  for (const auto& [word, description] : line.Next(words.back())) {
    if (!word.starts_with(words.back())) continue;
    text.append(word).append(description.empty() ? "" : "\t").append(description).append("\n");
  }
  Print(text);
  return !text.empty();
}

}  // namespace frametap::cli
