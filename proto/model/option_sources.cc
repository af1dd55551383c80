#include "proto/model/option_sources.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "proto/host/descriptor.h"
#include "proto/model/ascii.h"
#include "proto/model/token.h"

namespace frametap {
namespace {

constexpr std::string_view kPrefix = "FRAMETAP_";
constexpr const char* kDefaultFile = "frametap.toml";
// Of the file, where it bounds the parser's recursion, and of the mangled string, since Linux
// refuses to start a program with a variable of twice this.
constexpr int64_t kMaxBytes = 64 << 10;

// Ours, but not options.
constexpr auto kOtherVariables = std::to_array<std::string_view>(
    {kParentOptionsVariable, kFileVariable, "FRAMETAP_HOME", kUplinkVariable, kTokenVariable});

// Kubernetes sets NAME_SERVICE_HOST, NAME_PORT, NAME_PORT_80_TCP and more for each Service, which
// may well be named frametap or frametap-collector.
bool IsServiceLink(std::string_view name) {
  return name.ends_with("_SERVICE_HOST") || name.ends_with("_PORT") || name.contains("_PORT_");
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Unchanged if there is no such file.
std::string Absolute(const std::string& path) {
  std::array<char, PATH_MAX> absolute{};
  return realpath(path.c_str(), absolute.data()) != nullptr ? absolute.data() : path;
}

bool NamesFile(const OptionSpec& spec) { return spec.rule.placeholder == "FILE"; }

// Makes the options' paths absolute, since the uplink and children run in other folders. Links are
// left as they are: a secret is often replaced by changing one.
Problem AnchorPaths(const std::filesystem::path& folder, Settings& settings) {
  for (const OptionSpec& spec : AllOptions()) {
    const std::string path = NamesFile(spec) ? spec.Text(settings.options()) : "";
    if (path.empty() || path.starts_with('/')) continue;
    std::error_code error;
    const std::string absolute = std::filesystem::absolute(folder / path, error);
    if (error) return path + ": " + error.message();
    if (Problem problem = settings.Set(spec, {absolute}, std::string(settings.Source(spec)))) {
      return problem;
    }
  }
  return std::nullopt;
}

// In a folder like /tmp, anyone could leave a file that sends our data elsewhere.
bool IsPlanted(const struct stat& file) {
  struct stat folder = {};
  return file.st_uid != geteuid() && file.st_uid != 0 && stat(".", &folder) == 0 &&
         (folder.st_mode & S_IWOTH) != 0 && folder.st_uid != file.st_uid;
}

Problem ReadFile(Settings& settings) {
  const std::string named(Variable(kFileVariable));
  const char* path = named.empty() ? kDefaultFile : named.c_str();
  struct stat status = {};
  if (named.empty() && lstat(path, &status) != 0) return std::nullopt;

  const std::string place = ascii::Excerpt(Absolute(path), PATH_MAX);
  if (named.empty() && IsPlanted(status)) {
    return place + ": another user left this file in a shared folder: remove it, or name it in " +
           kFileVariable;
  }
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file || fstat(file.get(), &status) != 0) return place + ": " + std::strerror(errno);
  if (S_ISCHR(status.st_mode)) return std::nullopt;  // /dev/null stands for no file.
  if (!S_ISREG(status.st_mode) || status.st_size > kMaxBytes) {
    return place + ": options must be in a regular file of up to 64KB";
  }
  std::string text(status.st_size, '\0');
  if (read(file.get(), text.data(), text.size()) != status.st_size) {
    return place + ": could not read the whole file";
  }
  if (Problem problem = ReadToml(text, place, settings)) return problem;
  return AnchorPaths(std::filesystem::path(path).parent_path(), settings);
}

}  // namespace

Problem ReadVariables(const char* const* variables, Settings& settings) {
  for (; variables != nullptr && *variables != nullptr; ++variables) {
    const std::string_view entry = *variables;
    const size_t equals = entry.find('=');
    if (!entry.starts_with(kPrefix) || equals == std::string_view::npos) continue;
    const std::string name(entry.substr(0, equals));
    const std::string_view value = ascii::Trim(entry.substr(equals + 1));
    if (value.empty() || std::ranges::count(kOtherVariables, name) != 0 || IsServiceLink(name)) {
      continue;
    }
    const OptionSpec* spec = FindOptionAsTyped(name.substr(kPrefix.size()));
    if (spec == nullptr || spec->Variable() != name) {
      return "environment: " + UnknownOption(name, &OptionSpec::Variable);
    }
    if (Problem problem = settings.Set(*spec, spec->Split(value), name)) {
      return name + ": " + *problem;
    }
  }
  return std::nullopt;
}

Problem LoadSettings(const Settings& given, Settings& loaded) {
  if (Problem problem = ReadFile(loaded)) return problem;

  Settings parent;
  if (const std::string_view text = Variable(kParentOptionsVariable); !text.empty()) {
    if (Problem problem = parent.Demangle(text, kParentOptionsVariable)) {
      return std::string(kParentOptionsVariable) + ": " + *problem;
    }
  }
  Settings variables;
  if (Problem problem = ReadVariables(environ, variables)) return problem;

  for (const Settings* layer : std::array<const Settings*, 3>{&parent, &variables, &given}) {
    if (Problem problem = loaded.Overlay(*layer)) return problem;
  }
  if (Problem problem = AnchorPaths({}, loaded)) return problem;
  if (loaded.Mangle().size() > kMaxBytes) {
    return "the options take more than 64KB together: shorten the longest list";
  }
  return std::nullopt;
}

std::map<std::string, std::optional<std::string>> ChildVariables(const Settings& given,
                                                                 const Settings& loaded,
                                                                 const std::string& package) {
  std::map<std::string, std::optional<std::string>> changes;
  changes[kParentOptionsVariable] = loaded.Mangle();
  // A child ranks a variable above its parent's options, so it must not see one that lost here.
  for (const OptionSpec& spec : AllOptions()) {
    if (given.IsSet(spec) && !spec.rule.is_additive) changes[spec.Variable()] = std::nullopt;
    if (NamesFile(spec) && !Variable(spec.Variable().c_str()).empty()) {
      changes[spec.Variable()] = spec.Text(loaded.options());
    }
  }
  if (const std::string file(Variable(kFileVariable)); !file.empty()) {
    changes[kFileVariable] = Absolute(file);
  }
  // An empty entry in PYTHONPATH would stand for the current directory.
  const std::string boot = Absolute(package) + "/_boot";
  const std::string path(Variable("PYTHONPATH"));
  if (!(path + ":").starts_with(boot + ":")) {
    changes["PYTHONPATH"] = path.empty() ? boot : boot + ":" + path;
  }
  return changes;
}

}  // namespace frametap
