#pragma once

#include <string>

namespace frametap::runtime {

// The name of the script or module that this interpreter runs, or `python`. Needs the GIL.
std::string DefaultServiceName();

}  // namespace frametap::runtime
