// Captures the calls of the functions that the `watch` option names. Everything needs the GIL.
#pragma once

#include <string>

#include "proto/model/options.h"

namespace frametap::hook {

// Replaces any earlier targets. Returns why it cannot watch them, or nothing.
std::string StartWatching(const Options& options);
void StopWatching();

}  // namespace frametap::hook
