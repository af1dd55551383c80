#pragma once

#include "agent/crash/stacks.h"

#include <optional>

#include "agent/buffer/writer.h"
#include "proto/model/options.h"

namespace frametap::crash {

// Tells the uplink, through shared memory, how the process ends. There is one, and it needs the
// GIL.
class Witness {
 public:
  // Starts, or moves to another writer. That must stay alive until the next call, or Stop. Does
  // nothing if the `crash_handler` option is off.
  void Watch(const Options& options, buffer::Writer& writer);
  void Stop();

  // Call it about once a second.
  void Tend() const;

  // In a forked child, before all else. Needs no GIL.
  static void LetGoOfParent();

 private:
  std::optional<CaptureRules> rules_;
};

}  // namespace frametap::crash
