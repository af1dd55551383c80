// Runs code in a short-lived copy of the process. There no other thread changes what it reads, and
// whatever it does with a bad pointer harms neither the service nor its core dump. Only shared
// memory carries results back. All of this is async-signal-safe.
#pragma once

namespace frametap::crash {

// Returns once the copy has ended, within two seconds of its start; at once if none can be made.
// It needs little stack. For one thread at a time.
void RunInSnapshot(void (*work)());

// For that work: false if `step` faulted or got stuck, and was abandoned with no destructor run.
// Steps do not nest.
bool Survives(void (*step)(const void*), const void* argument);

template <typename Step>
bool Survives(const Step& step) {
  return Survives([](const void* self) { (*static_cast<const Step*>(self))(); }, &step);
}

}  // namespace frametap::crash
