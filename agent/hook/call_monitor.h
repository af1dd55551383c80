#pragma once

namespace frametap::hook {

// Turns the recording of every call through sys.monitoring on or off. False if there is no
// monitoring, or other tools have the ids. Needs the GIL.
bool MonitorCalls(bool on);

// Gives the tool id back, which is kept between spells so that no other tool takes it.
void ReleaseCallMonitor();

}  // namespace frametap::hook
