// The parameters that several commands have.
#pragma once

#include "client/cli/commands/command.h"

namespace frametap::cli {

inline constexpr const char* kTargetHelp =
    "A function's full name, a glob of that, or file.py:LINE";

Parameters Connection(Arguments& to);
// --json, and the connection.
Parameters Query(Arguments& to);
Parameters Range(Arguments& to);
// The range, --label and --limit.
Parameters Selecting(Arguments& to, const char* limit_help);

Parameter Service(Arguments& to);
Parameter AnyService(Arguments& to);
Parameter Label(Arguments& to);
Parameter Condition(Arguments& to, const char* flag);
Parameter Capture(Arguments& to);
Parameter Output(Arguments& to, const std::string& help);

}  // namespace frametap::cli
