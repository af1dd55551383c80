// Taps on the few builtins that end a process with no handler run, or that start a thread. They
// need the GIL.
#pragma once

namespace frametap::crash {

void InstallTaps();
void RemoveTaps();

}  // namespace frametap::crash
