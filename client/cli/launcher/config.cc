// `frametap config`: what `frametap run` would use, given the same flags in the same place.
#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "client/cli/launcher/commands.h"
#include "client/cli/launcher/flags.h"
#include "proto/model/ascii.h"
#include "proto/model/option_sources.h"
#include "proto/model/units.h"

namespace frametap::launcher {
namespace {

// Neither values nor sources hold control characters.
std::string Json(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  return json + '"';
}

std::string Json(CallMode mode) { return Json(ModeName(mode)); }
std::string Json(bool on) { return on ? "true" : "false"; }
std::string Json(double share) { return FormatDecimal(share); }
std::string Json(std::unsigned_integral auto number) { return std::to_string(number); }

std::string Json(const Strings& items) {
  std::string json;
  for (const std::string& item : items) json += (json.empty() ? "" : ",") + Json(item);
  return "[" + json + "]";
}

std::string Json(const Labels& labels) {
  std::string json;
  for (const auto& [key, value] : labels) {
    json += (json.empty() ? "" : ",") + Json(key) + ":" + Json(value);
  }
  return "{" + json + "}";
}

void PrintJson(const Settings& settings) {
  for (const OptionSpec& spec : AllOptions()) {
    const std::string value =
        std::visit([&](auto field) { return Json(settings.options().*field); }, spec.field);
    std::printf("{\"option\":%s,\"value\":%s,\"source\":%s}\n", Json(spec.name).c_str(),
                value.c_str(), Json(settings.Source(spec)).c_str());
  }
}

void PrintTable(const Settings& settings) {
  std::vector<std::array<std::string, 3>> rows = {{"OPTION", "VALUE", "SOURCE"}};
  for (const OptionSpec& spec : AllOptions()) {
    const std::string value = spec.Text(settings.options());
    rows.push_back(
        {std::string(spec.name), value.empty() ? "-" : value, std::string(settings.Source(spec))});
  }
  constexpr size_t kWidestAligned = 48;
  size_t name_width = 0;
  size_t value_width = 0;
  for (const auto& [name, value, source] : rows) {
    name_width = std::max(name_width, name.size());
    if (value.size() <= kWidestAligned) value_width = std::max(value_width, value.size());
  }
  for (const auto& [name, value, source] : rows) {
    std::printf("%-*s  %-*s  %s\n", static_cast<int>(name_width), name.c_str(),
                static_cast<int>(value_width), value.c_str(), source.c_str());
  }
}

}  // namespace

int ShowConfig(const Strings& arguments) {
  Strings others = arguments;
  const bool json = std::erase(others, "--json") != 0;
  Flags flags;
  if (const Problem problem = ParseFlags(others, flags)) return RefuseUsage(kConfig, *problem);
  if (flags.help) return PrintHelp(kConfig);
  if (!flags.operands.empty()) {
    return RefuseUsage(kConfig, "unexpected argument " + ascii::Excerpt(flags.operands[0]));
  }
  Settings loaded;
  if (const Problem problem = LoadSettings(flags.given, loaded)) {
    Complain(*problem);
    return kExitFailed;
  }
  json ? PrintJson(loaded) : PrintTable(loaded);
  return 0;
}

}  // namespace frametap::launcher
