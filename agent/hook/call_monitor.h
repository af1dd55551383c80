#pragma once

namespace frametap::hook {

// Turns the recording of every call through sys.monitoring on or off. False if there is no
// monitoring, or other tools have the ids. Needs the GIL.
bool MonitorCalls(bool on);

}  // namespace frametap::hook
