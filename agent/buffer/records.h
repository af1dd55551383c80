// What the writer puts in the chunks and the definitions (layout.h).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "proto/model/limits.h"

namespace frametap::buffer {

// A function's place in the definitions, counted from 1.
using FunctionIndex = uint32_t;
inline constexpr FunctionIndex kOtherFunction = 0;

// ---- Chunks. A record is a head word, then the payload that its kind calls for.
//
//   63                  22 21        4 3    0
//   │ low bits of Ticks() │  operand  │ kind │

enum class Kind : uint8_t {
  // The current thread's stack. Payloads are one word.
  kCall = 1,  // Operand: the function. A generator's first run is its call.
  kReturn,    // Also for an exception that is only control flow.
  kUnwind,    // An error leaves the frame. Operand: 1 if the recursion limit refused the call.
  kResume,    // Operand: the function. Payload: the generator's address.
  kYield,     // Payload: the generator's address.
  // Payload: the id of the thread that the next records are about.
  kThread,
  // The thread's whole stack, when it may differ from what the records so far say.
  // Operand: the depth. Payload: the address of the outermost frame, which tells greenlets apart,
  // then one function a word, innermost first.
  kStack,
  // The end of a call whose stack was cut. Operand: the function. Payload: LateEnd.
  kLateEnd,
  // Sight of the stacks was lost at this time. Operand: CutFlags.
  kCut,
  // Payload: Edge, then as many thread ids as the operand says.
  kEdge,
};

inline constexpr int kOperandShift = 4;
inline constexpr int kTimeShift = 22;
static_assert(kMaxFunctionsPerProcess == 1U << (kTimeShift - kOperandShift));

constexpr uint32_t Code(Kind kind, uint32_t operand = 0) {
  return operand << kOperandShift | static_cast<uint32_t>(kind);
}
constexpr uint64_t Head(uint32_t code, uint64_t ticks) { return ticks << kTimeShift | code; }
constexpr Kind KindOf(uint64_t head) { return static_cast<Kind>(head & 15); }
constexpr uint32_t OperandOf(uint64_t head) {
  return (head >> kOperandShift) & (kMaxFunctionsPerProcess - 1);
}
// The head's time, as the signed distance from a full time within half an hour of it.
constexpr int64_t TicksSince(uint64_t head, uint64_t ticks) {
  return static_cast<int64_t>(head - (ticks << kTimeShift)) >> kTimeShift;
}

// A deeper stack is sent as its innermost frames, under kOtherFunction.
inline constexpr uint32_t kMaxStackDepth = 2048;
// An edge lists no threads if there are more.
inline constexpr uint32_t kMaxListedThreads = 8000;

struct LateEnd {
  uint64_t start_ticks;  // Zero for a generator, whose start is not known.
  uint64_t failed;
};

enum CutFlags : uint8_t {
  kCutAllThreads = 1,     // Else only the current one.
  kCutLateEndsFollow = 2  // For plain functions, so their durations are not lost.
};

// Written as a spell starts or ends, and as a window ends. Its sums run from the process's start,
// so an edge that finds no room only makes the window longer.
struct Edge {
  uint64_t ticks;
  uint64_t unrecorded_ticks;
  // The application's time that recording has taken from it, as modelled.
  uint64_t displaced_ns;
  // All that recording has cost, uplink included, as modelled.
  uint64_t cost_ns;
  // From here on raw events are wanted for this recording, or for none if zero.
  uint64_t recording_id;
  uint8_t recording;
  uint8_t ends_window;
  // The thread ids that follow are all there are.
  uint8_t lists_threads;
  // The window that starts here is no sample of anything: calls are off, or paused.
  uint8_t unprofiled;
  std::array<uint8_t, 4> unused;
};

inline constexpr size_t kEdgeWords = sizeof(buffer::Edge) / sizeof(uint64_t);

constexpr size_t PayloadWords(uint64_t head) {
  switch (KindOf(head)) {
    case Kind::kResume:
    case Kind::kYield:
    case Kind::kThread:
      return 1;
    case Kind::kStack:
      return 1 + OperandOf(head);
    case Kind::kLateEnd:
      return 2;
    case Kind::kEdge:
      return kEdgeWords + OperandOf(head);
    default:
      return 0;
  }
}

// ---- Definitions. Each is this, then the name, then the file.

// The values of frametap.v1.FunctionKind.
enum class FunctionKind : uint32_t { kUnspecified, kPlain, kGenerator, kCoroutine };

struct Definition {
  uint32_t first_line;
  uint16_t name_bytes;
  uint16_t file_bytes;
  FunctionKind kind;
};

}  // namespace frametap::buffer
