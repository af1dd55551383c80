#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cli/findings.h"
#include "client/cli/launcher/commands.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/model/option_sources.h"

namespace frametap::cli {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kRecent = absl::Minutes(10);
constexpr const char* kOtherPythonRemedy =
    "On CPython 3.9 to 3.15, install frametap with that Python, and use its `frametap`.";

// Empty if it cannot be read.
std::string TextOf(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// `3.13t` for python3.13t. Empty if the name does not say.
std::string AbiOf(const fs::path& program) {
  const std::string name = program.filename();
  const size_t dot = name.find('.');
  return name.starts_with("python") && dot == 7 ? name.substr(6, name.find(' ') - 6) : "";
}

// A process that this user may look at, as it was when it started.
struct LocalProcess {
  std::string pid;
  fs::path program;
  Strings arguments;
  Strings environment;

  std::string Variable(const std::string& name) const {
    for (const std::string& entry : environment) {
      if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
    }
    return {};
  }

  // Empty if only the process itself knows.
  std::string Service() const {
    std::string unused;
    const std::string own = Variable("FRAMETAP_SERVICE");
    return !own.empty()
               ? own
               : Demangle(Variable(kParentOptionsVariable), &unused).value_or(Options()).service;
  }
};

std::vector<LocalProcess> PythonsAndUplinks() {
  std::vector<LocalProcess> found;
  std::error_code error;
  for (const fs::path& folder : fs::directory_iterator("/proc", error)) {
    const fs::path program = fs::read_symlink(folder / "exe", error);
    const std::string name = program.filename();
    if (!name.starts_with("python") && !name.starts_with("frametap-uplink")) continue;
    found.push_back({folder.filename(), program, absl::StrSplit(TextOf(folder / "cmdline"), '\0'),
                     absl::StrSplit(TextOf(folder / "environ"), '\0', absl::SkipEmpty())});
  }
  return found;
}

// Why a Python that was meant to have the agent does not.
std::optional<Finding> ExplainAbsence(const LocalProcess& python, Finding::Level level) {
  const auto finding = [&](const char* check, const std::string& cause, const char* remedy) {
    return Finding{level, check,
                   absl::StrCat("Process ", python.pid, " runs without the agent: ", cause, "."),
                   remedy};
  };
  const fs::path folder = fs::path("/proc") / python.pid;
  if (absl::StrContains(TextOf(folder / "maps"), "/memfd:frametap")) return std::nullopt;
  Settings unused;
  if (const Problem problem = ReadVariables(ArgumentVector(python.environment).data(), unused)) {
    return finding("options", *problem, "Correct it, and start the service again.");
  }
  if (python.Variable(kParentOptionsVariable).empty()) return std::nullopt;
  if (launcher::SkipsBootstrap(python.arguments)) {
    return finding("bootstrap", "Python was started with -E, -I or -S",
                   "Drop the flag, call frametap.start(), or use `frametap attach PID`.");
  }
  const Strings path = absl::StrSplit(python.Variable("PYTHONPATH"), ':');
  const auto boot = std::ranges::find_if(
      path, [](const std::string& entry) { return entry.ends_with("/frametap/_boot"); });
  if (boot == path.end()) {
    return finding("bootstrap", "something replaced the PYTHONPATH that `frametap run` set",
                   "Add to PYTHONPATH in place of setting it, or set it before `frametap run`.");
  }
  std::error_code error;
  const std::string abi = AbiOf(python.program);
  if (!abi.empty() && !fs::exists(fs::path(*boot).parent_path() / "_native" / abi, error)) {
    return finding("python", "its installation of Frametap was not built for Python " + abi,
                   kOtherPythonRemedy);
  }
  return finding("bootstrap", "it did not start, or was detached",
                 "Look for a line that starts with `frametap:` in the process's stderr.");
}

// Reports each uplink whose last word was of trouble: those that run, and any that spoke lately.
void ReadUplinkLog(const fs::path& home, const std::map<std::string, Finding::Level>& running,
                   bool others_too, Findings& findings) {
  const fs::path path = home / kUplinkLogFile;
  std::map<std::string, Strings> last_lines;
  for (const absl::string_view line : absl::StrSplit(TextOf(path), '\n')) {
    Strings words = absl::StrSplit(line, absl::MaxSplits(' ', 3));  // Time, pid, level and text.
    if (words.size() == 4) last_lines[words[1]].swap(words);
  }
  for (const auto& [pid, words] : last_lines) {
    absl::Time time;
    if (words[2] == "info:" || !absl::ParseTime(absl::RFC3339_sec, words[0], &time, nullptr)) {
      continue;
    }
    const auto uplink = running.find(pid);
    const bool lasts = uplink != running.end() && words[3].starts_with("not connected");
    if (!lasts && (absl::Now() - time > kRecent || (uplink == running.end() && !others_too))) {
      continue;
    }
    findings.push_back({lasts ? uplink->second : Finding::kWarning, "uplink",
                        absl::StrCat("Uplink ", pid, " said at ", words[0], ": ", words[3]),
                        "Its log is " + path.string() + "."});
  }
}

std::string Destination(const std::string& collector, const std::string& home) {
  return collector.empty() ? "the local collector of " + home : collector;
}

}  // namespace

void CheckInstallation(Findings& findings) {
  std::error_code error;
  const fs::path package = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  std::set<std::string> abis;
  for (const fs::path& folder : fs::directory_iterator(package / "_native", error)) {
    if (fs::exists(folder / "_agent.so", error)) abis.insert(folder.filename());
  }
  if (abis.empty()) {
    return findings.push_back({Finding::kWarning, "python",
                               "This installation has no agent for any Python.",
                               kOtherPythonRemedy});
  }
  const std::string has = "This installation has the agent for Python " + absl::StrJoin(abis, ", ");
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  for (const absl::string_view folder : absl::StrSplit(path == nullptr ? "" : path, ':')) {
    const fs::path python = fs::canonical(fs::path(std::string(folder)) / "python3", error);
    if (error) continue;
    if (const std::string abi = AbiOf(python); !abi.empty() && !abis.contains(abi)) {
      return findings.push_back({Finding::kWarning, "python",
                                 absl::StrCat(has, ", but `python3` here is ", abi, "."),
                                 kOtherPythonRemedy});
    }
    break;
  }
  findings.push_back({Finding::kOk, "python", has + "."});
}

void CheckHost(const Options& options, const std::string& service, Data data, Findings& findings) {
  const bool has_data = data == Data::kComes;
  const auto is_ours = [&options](const std::string& collector, const std::string& home) {
    std::error_code error;
    return collector == options.collector &&
           (!collector.empty() || fs::equivalent(home, HomePath(), error));
  };
  std::map<fs::path, std::map<std::string, Finding::Level>> uplinks_by_home = {{HomePath(), {}}};
  for (const LocalProcess& process : PythonsAndUplinks()) {
    const std::string own_service = process.Service();
    if (!service.empty() && !own_service.empty() && own_service != service) continue;
    // A process that may be another service's, or need not report here, is only a lead.
    const bool is_named = !service.empty() && own_service == service;
    const auto level = is_named && data == Data::kAbsent ? Finding::kProblem : Finding::kWarning;
    if (!process.program.filename().string().starts_with("frametap-uplink")) {
      if (auto finding = ExplainAbsence(process, level)) findings.push_back(*std::move(finding));
    } else if (process.arguments.size() > 2) {
      const std::string& collector = process.arguments[1];
      const std::string& home = process.arguments[2];
      const bool ours = is_ours(collector, home);
      if (ours || !has_data) {
        uplinks_by_home[home][process.pid] =
            ours && (is_named || service.empty()) ? Finding::kProblem : level;
      }
      if (ours || has_data) continue;
      findings.push_back({level, "home",
                          absl::StrCat("Uplink ", process.pid, " sends to ",
                                       Destination(collector, home), ", and this command asks ",
                                       Destination(options.collector, HomePath()), "."),
                          collector.empty()
                              ? "Set FRAMETAP_HOME=" + home + ", and name no collector."
                              : "Use --collector " + collector + "."});
    }
  }
  for (const auto& [home, running] : uplinks_by_home) {
    ReadUplinkLog(home, running, !has_data && home == HomePath(), findings);
  }
}

}  // namespace frametap::cli
