#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agent/buffer/reader.h"
#include "agent/uplink/function_table.h"
#include "agent/uplink/tick_scale.h"
#include "frametap/v1/crash.pb.h"
#include "proto/model/probe_scope.h"

namespace frametap::uplink {

// Fills in the threads of a crash. It is safe on any bytes and words. A thread that is added later
// never takes the place of an earlier one, nor a stack that of an earlier stack.
class CrashBuilder {
 public:
  // `functions` and `crash` must outlive it.
  CrashBuilder(FunctionTable& functions, const Options& options, v1::Crash& crash);

  // What the signal handler wrote. False if some of it is malformed.
  bool AddCaughtStacks(std::string_view messages);

  void AddRecordedStack(uint64_t thread_id, std::span<const FunctionIndex> outermost_first);

  void AddLastCalls(const buffer::Reader& reader, const TickScale& scale, uint64_t end_ticks);

 private:
  // Null if there are too many.
  v1::CrashThread* ThreadFor(uint64_t id);
  bool ReadThread(std::string_view body);
  bool ReadFrame(std::string_view body);
  bool ReadLocals(std::string_view body);

  FunctionTable& functions_;
  const std::optional<ProbeScope> scope_;
  v1::Crash& crash_;
  absl::flat_hash_map<uint64_t, v1::CrashThread*> threads_;
  // The thread whose messages are being read, and the functions on its stack.
  v1::CrashThread* current_ = nullptr;
  std::vector<FunctionIndex> current_functions_;
};

}  // namespace frametap::uplink
