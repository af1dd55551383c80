// Where options come from. Lowest first: the defaults, frametap.toml, the parent process,
// FRAMETAP_* variables, and flags or keyword arguments.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "proto/model/settings.h"

namespace frametap {

// Holds the mangled options that a process passes to its children.
inline constexpr const char* kParentOptionsVariable = "FRAMETAP_OPTIONS";
// Any text that the processes of one tree share, so that they find one uplink.
inline constexpr const char* kUplinkVariable = "FRAMETAP_UPLINK";
// Names a file to read in place of ./frametap.toml.
inline constexpr const char* kFileVariable = "FRAMETAP_CONFIG";

// Reads every source into `loaded`, with `given` (flags or keyword arguments) on top. A problem
// starts with its place. No other thread may change the environment meanwhile.
Problem LoadSettings(const Settings& given, Settings& loaded);

// The changes to this process's variables that make every Python below it start the agent with
// `loaded`, by way of the Python package in the folder `package`. No value means to unset.
std::map<std::string, std::optional<std::string>> ChildVariables(const Settings& given,
                                                                 const Settings& loaded,
                                                                 const std::string& package);

// One source each. `variables` is like `environ`.
Problem ReadToml(std::string_view text, const std::string& file, Settings& settings);
Problem ReadVariables(const char* const* variables, Settings& settings);

}  // namespace frametap
