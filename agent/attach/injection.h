// Borrows a thread of the target for a moment, to start the stub's thread. The only use of ptrace.
#pragma once

#include <chrono>
#include <string_view>

#include "absl/status/status.h"
#include "agent/attach/interpreter.h"
#include "agent/attach/process.h"

namespace frametap::attach {

inline constexpr std::chrono::seconds kPatience(10);

// `mailbox` is a Mailbox and what follows it. Looks for a safe point for up to kPatience. Whatever
// the result, the target is no longer traced. No other thread of the caller may take signals.
absl::Status Inject(const Process& process, const Interpreter& interpreter,
                    std::string_view mailbox);

}  // namespace frametap::attach
