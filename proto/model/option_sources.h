// Where options come from. Lowest first: the defaults, frametap.toml, the parent process,
// FRAMETAP_* variables, and flags or keyword arguments.
#pragma once

#include <string>
#include <string_view>

#include "proto/model/settings.h"

namespace frametap {

// Holds the mangled options that a process passes to its children.
inline constexpr const char* kParentOptionsVariable = "FRAMETAP_OPTIONS";
// Names a file to read in place of ./frametap.toml.
inline constexpr const char* kFileVariable = "FRAMETAP_CONFIG";

// Reads every source into `loaded`, with `given` (flags or keyword arguments) on top. A problem
// starts with its place. No other thread may change the environment meanwhile.
Problem LoadSettings(const Settings& given, Settings& loaded);

// The variables to withhold from children, since they would beat there what `given` beat here.
Strings OverriddenVariables(const Settings& given);

// One source each. `variables` is like `environ`.
Problem ReadToml(std::string_view text, const std::string& file, Settings& settings);
Problem ReadVariables(const char* const* variables, Settings& settings);

}  // namespace frametap
