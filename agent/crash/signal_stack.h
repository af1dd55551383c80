#pragma once

namespace frametap::crash {

// Gives the calling thread a stack for signal handlers, unless it has one. Without it no handler
// can run once the thread's own stack has overflowed. It lasts as long as the thread.
void EnsureSignalStack();

}  // namespace frametap::crash
