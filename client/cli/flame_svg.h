#pragma once

#include <string>

#include "frametap/v1/profile_query.pb.h"

namespace frametap::cli {

// The time of all the outermost calls, and at least 1.
double WholeTime(const v1::FlameResponse& flame);

// A flame graph with the outermost calls on top. It has no script and loads nothing.
std::string FlameSvg(const v1::FlameResponse& flame, const std::string& title);

}  // namespace frametap::cli
