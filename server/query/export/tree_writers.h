// Writes a call tree in another tool's format, a piece at a time. Each path is one sample.
#pragma once

#include <string>

#include "server/query/answers.h"
#include "server/query/named_profile.h"

namespace frametap {

absl::Status WritePprof(const ProfileReader& reader, const NamedProfile& named,
                        Sink<std::string> sink);
absl::Status WriteFolded(const ProfileReader& reader, const NamedProfile& named,
                         Sink<std::string> sink);

}  // namespace frametap
