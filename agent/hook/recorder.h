// What both call hooks do when their quick test fails, and the edges of spells.
// Everything needs the GIL.
#pragma once

#include "agent/cpython/frames.h"
#include "agent/cpython/threads.h"

#include "agent/buffer/records.h"
#include "agent/buffer/writer.h"
#include "agent/hook/functions.h"
#include "agent/hook/stream.h"

namespace frametap::hook {

// When the spell that is under way began, or zero between spells.
inline constinit uint64_t spell_start_ticks = 0;

// Each makes the stream ready for one record, writing out the thread and its stack where the reader
// would believe otherwise. False if nothing is to be written: between spells, or with no room.

// To open `frame` over `caller`, which may be null.
bool PrepareToOpen(Stream& stream, PyThreadState* thread, cpython::Frame* caller,
                   const cpython::Frame* frame);
// To close `frame`, which is not read and may be gone.
bool PrepareToClose(Stream& stream, PyThreadState* thread, cpython::Frame* caller,
                    const cpython::Frame* frame, Tag tag);

// False for what only steers the program: the end of an iteration, cancellation, an exit.
bool IsError(PyObject* exception_type);

// Writes `edge`, if there is room, and starts or ends the spell as `edge.recording` says.
// `late_ends` tells whether plain calls that the end of a spell cuts will still report their end.
void WriteEdge(const cpython::OtherThreadsHeld& held, buffer::Edge edge, bool late_ends);

// Ends the spell, with no edge, and has the hooks write to `writer`, which may be null.
// Only while other threads are held, or in a forked child.
void ReplaceOutput(buffer::Writer* writer);

}  // namespace frametap::hook
