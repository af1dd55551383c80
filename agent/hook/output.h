#pragma once

#include "agent/buffer/writer.h"

namespace frametap::hook {

// Where the hooks write, or null while there is nowhere. The runtime owns it, and changes it only
// through ReplaceOutput (recorder.h). Read it anew after anything that may release the GIL.
inline constinit buffer::Writer* output = nullptr;

inline void CountLoss(buffer::Loss loss) {
  if (output != nullptr) output->Count(loss);
}

}  // namespace frametap::hook
