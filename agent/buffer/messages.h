// What passes through the ring and the mailbox (layout.h).
//
// Both hold messages: a MessageHead, then a body. A body is the struct that its type names, if any,
// and then text, encoded values, or more messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/buffer/records.h"

namespace frametap::buffer {

enum class MessageType : uint32_t {
  // In the ring.
  kSnapshotPart = 1,  // SnapshotPart, then its sections.
  kProbeReport,       // ProbeReport, then a kProbeStatus for each probe.
  kErrorStep,         // ErrorStep.
  kErrorSight,        // ErrorSight.

  // The sections of a snapshot. Values are as in frametap.v1.Snapshot.
  kStart,   // SnapshotStart, then the options.
  kCaller,  // Place, then its locals.
  kLocals,
  kGlobals,
  kBuiltins,
  kRequest,
  kLineStep,  // LineStep, then the changed values.
  kUnbound,   // The name of a local that the last step unbound.
  kEnd,       // SnapshotEnd, then the result.
  kExitLocals,
  kTrace,  // TraceHead, then a TraceNode for each row.

  kProbeStatus,  // ProbeStatus, then a kTarget and a kDetail if it has them.
  kDetail,

  // In the mailbox: a ProbeOrder, then a kProbe for each probe.
  kProbe,  // ProbeTerms, then a kTarget, a kWhen, and any number of kCapture.
  kTarget,
  kWhen,
  kCapture,

  // In the crash stacks.
  kCrashThread,  // CrashThread. The next messages are about it.
  kCrashFrame,   // CrashFrame, then the name and the file. Innermost first.
  kCrashLocals,  // A frame's depth in 64 bits, then its values.
};

struct MessageHead {
  uint32_t body_bytes;
  MessageType type;
};

// The structs have no padding, which would carry stray bytes of the service's stack.

enum class Fate : uint64_t { kMoreFollows, kComplete, kDiscard };

// A call's entry is sent at once where that is possible, so that it outlives a crash.
struct SnapshotPart {
  uint64_t key;  // The same in each part of one snapshot.
  Fate fate;
};

struct Place {
  FunctionIndex function;
  uint32_t line;
};

// The values of frametap.v1.Trigger.
enum class Trigger : uint32_t { kCall, kLine, kError };

struct SnapshotStart {
  uint64_t probe_id;
  int64_t unix_ns;
  uint64_t thread_id;
  Place place;
  Trigger trigger;
  FunctionIndex error_type;  // A definition that holds the type's name.
};

struct LineStep {
  uint64_t line;
  uint64_t offset_ns;
};

struct SnapshotEnd {
  uint64_t duration_ns;
  uint64_t lines_omitted;
  uint32_t line;
  uint32_t raised;
};

struct TraceHead {
  uint64_t calls_omitted;
  uint64_t cut_short;
};

struct TraceNode {
  uint32_t parent;  // Its row plus one.
  FunctionIndex function;
  uint64_t calls;
  uint64_t errors;
  uint64_t running_ns;
  uint64_t awaited_ns;
};

struct ProbeReport {
  uint32_t paused;
  uint32_t urgent;  // Somebody waits for it.
};

// The values of frametap.v1.ProbeState.
enum class ProbeState : uint32_t {
  kUnspecified,
  kArmed,
  kNotLoaded,
  kRefused,
  kExpired,
  kSpent,
  kPaused
};

// As frametap.v1.ProbeStatus.
struct ProbeStatus {
  uint64_t probe_id;
  ProbeState state;
  uint32_t functions;
  uint64_t examined;
  uint64_t condition_false;
  uint64_t condition_unknown;
  uint64_t rate_limited;
  uint64_t hits;
  double examined_share;
};

// An exception has left a frame. It is counted once, at the last place that it is seen to reach.
struct ErrorStep {
  uint32_t serial;  // Counts the exceptions.
  uint32_t is_first;
  // For its first step, a definition that holds its type's name.
  FunctionIndex type;
  Place left;
  Place entered;  // With no line if there was no caller.
};

// The values of frametap.v1.Blindness.
enum class Blindness : uint32_t { kNone, kNoHook, kBudget, kPaused };

// From this time on. It is sent when it changes, and about every second.
struct ErrorSight {
  int64_t unix_ns;
  Blindness blindness;
  uint32_t no_application_code;
};

struct ProbeOrder {
  int64_t monotonic_ns;  // What each ttl_ns counts from.
  uint64_t paused;
};

// As frametap.v1.ArmedProbe.
struct ProbeTerms {
  uint64_t id;
  uint64_t ttl_ns;
  uint64_t max_hits;
  uint32_t rate;
  uint16_t traces;
  uint8_t lines;
  uint8_t c_calls;
  uint64_t others_one_in;
};

inline constexpr size_t kMaxCrashThreads = 1024;

struct CrashThread {
  uint64_t id;
  uint64_t faulted;
};

// All zeros stand for the rest of the stack.
struct CrashFrame {
  Place place;
  // For code that no hook has seen, in place of `place.function`.
  Definition definition;
};

template <typename Plain>
std::string_view BytesOf(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline void AppendMessage(std::string& out, MessageType type, std::string_view first,
                          std::string_view second = {}) {
  const MessageHead head{static_cast<uint32_t>(first.size() + second.size()), type};
  out.append(BytesOf(head)).append(first).append(second);
}

// Takes a struct off the front of `bytes`, if it is there.
template <typename Plain>
std::optional<Plain> Take(std::string_view& bytes) {
  if (bytes.size() < sizeof(Plain)) return std::nullopt;
  Plain value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

// Calls `bool visit(MessageType, std::string_view body)` for each. False if any is cut off or any
// call returned false.
template <typename Visit>
bool ForEachMessage(std::string_view bytes, const Visit& visit) {
  bool intact = true;
  while (!bytes.empty()) {
    const auto head = Take<MessageHead>(bytes);
    if (!head || head->body_bytes > bytes.size()) return false;
    intact &= visit(head->type, bytes.substr(0, head->body_bytes));
    bytes.remove_prefix(head->body_bytes);
  }
  return intact;
}

}  // namespace frametap::buffer
