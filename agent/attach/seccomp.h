// Whether a thread's seccomp filters would end the process for a call that the agent makes. A
// filter that only makes the call fail is no danger: the agent reports that.
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <cstdint>
#include <span>

#include "absl/status/status.h"

namespace frametap::attach {

// For a thread that the caller traces and has stopped.
absl::Status CheckSeccomp(pid_t thread);

// Whether the filter answers that call with a kill or with SIGSYS, for any arguments.
bool MayPunish(std::span<const sock_filter> filter, uint32_t call);

}  // namespace frametap::attach
