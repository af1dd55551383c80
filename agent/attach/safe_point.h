// Where a thread may be borrowed to call pthread_create, which allocates and takes the C library's
// locks. No allocator is recognised by name. A thread is safe only if it is known to be elsewhere:
// waiting in a system call that allocators and the loader do not wait in, or in Python's own code.
#pragma once

#include <sys/user.h>

#include "agent/attach/interpreter.h"
#include "agent/attach/process.h"

namespace frametap::attach {

using Registers = user_regs_struct;

// False for a thread that waits in some other call, which a stop could cut short to no purpose.
bool IsWorthStopping(pid_t thread);

// For a thread that is stopped.
bool IsAtSafePoint(const Process& process, const Interpreter& interpreter, pid_t thread,
                   const Registers& registers);

// Some calls fail with EINTR after any stop. This has the kernel start those again as it does the
// others, unless a signal handler runs first.
void HideInterruption(Registers& registers);

// The registers that the kernel would give the thread if it went on with no signal to handle.
Registers AsResumed(Registers registers);

}  // namespace frametap::attach
