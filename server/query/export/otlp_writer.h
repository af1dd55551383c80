#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/query/answers.h"
#include "server/query/export/otlp.pb.h"
#include "server/query/slice_reader.h"

namespace frametap {

// Writes slices as OTLP spans. It holds one piece of the file at a time. Not thread-safe.
class OtlpWriter final : public SliceVisitor {
 public:
  explicit OtlpWriter(Sink<std::string> sink) : sink_(sink) {}

  absl::Status StartProcess(const v1::Process& process) override;
  void StartThread(uint64_t thread_id) override { thread_id_ = thread_id; }
  void Open(const v1::Function& function, v1::EventKind how, int64_t unix_ns) override;
  void Close(v1::EventKind how, int64_t unix_ns) override;
  absl::Status Flush(bool at_end) override;

 private:
  struct OpenSpan {
    otlp::Span span;
    bool was_running;
  };

  otlp::ScopeSpans& scope() { return *piece_.mutable_resource_spans(0)->mutable_scope_spans(0); }

  Sink<std::string> sink_;
  otlp::ExportTraceServiceRequest piece_;
  size_t bytes_ = 0;
  uint64_t agent_id_ = 0;
  uint64_t thread_id_ = 0;
  uint64_t spans_ = 0;
  std::vector<OpenSpan> open_;
};

}  // namespace frametap
