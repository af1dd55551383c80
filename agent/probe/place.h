#pragma once

#include "agent/cpython/frames.h"

#include "agent/buffer/messages.h"

namespace frametap::probe {

// The frame's function and line. Decoding a line table is slow, so this remembers.
buffer::Place PlaceOf(cpython::Frame* frame);
// The same for where the frame stood when its traceback entry was made.
buffer::Place PlaceOf(const cpython::Frame* frame, const PyTracebackObject* entry);

}  // namespace frametap::probe
