#include "server/query/export/otlp_writer.h"

#include <bit>

#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr int32_t kInternal = 1;
constexpr int32_t kError = 2;

otlp::AnyValue& Attribute(auto& owner, const std::string& key) {
  otlp::KeyValue& attribute = *owner.add_attributes();
  attribute.set_key(key);
  return *attribute.mutable_value();
}

std::string IdBytes(uint64_t id) {
  const auto bytes = std::bit_cast<std::array<char, sizeof id>>(id);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

absl::Status OtlpWriter::StartProcess(const v1::Process& process) {
  FRAMETAP_TRY(Flush(/*at_end=*/true));
  agent_id_ = process.agent_id();
  piece_.Clear();
  otlp::ResourceSpans& spans = *piece_.add_resource_spans();
  otlp::Resource& resource = *spans.mutable_resource();
  Attribute(resource, "service.name").set_string_value(process.service());
  Attribute(resource, "host.name").set_string_value(process.host());
  Attribute(resource, "process.pid").set_int_value(process.pid());
  for (const auto& [key, value] : Labels(process.labels().begin(), process.labels().end())) {
    Attribute(resource, "frametap.label." + key).set_string_value(value);
  }
  otlp::InstrumentationScope& source = *spans.add_scope_spans()->mutable_scope();
  source.set_name("frametap");
  source.set_version(FRAMETAP_VERSION);
  return absl::OkStatus();
}

void OtlpWriter::Open(const v1::Function& function, v1::EventKind how, int64_t unix_ns) {
  const bool was_running = how == v1::EVENT_KIND_ENTER;
  otlp::Span span;
  span.set_span_id(IdBytes(++spans_));
  // A server's loop runs throughout. Were it their parent, all requests would be one trace.
  if (open_.empty() || (open_.back().was_running && !was_running)) {
    span.set_trace_id(IdBytes(unix_ns) + IdBytes(BatchKey(agent_id_, spans_)));
  } else {
    span.set_trace_id(open_.back().span.trace_id());
    span.set_parent_span_id(open_.back().span.span_id());
  }
  span.set_name(function.name());
  span.set_kind(kInternal);
  span.set_start_time_unix_nano(unix_ns);
  Attribute(span, "thread.id").set_int_value(static_cast<int64_t>(thread_id_));
  Attribute(span, "code.file.path").set_string_value(function.file());
  Attribute(span, "code.line.number").set_int_value(function.first_line());
  if (was_running || how == v1::EVENT_KIND_RESUME) {
    Attribute(span, "frametap.continued").set_bool_value(true);
  }
  open_.push_back({std::move(span), was_running});
}

void OtlpWriter::Close(v1::EventKind how, int64_t unix_ns) {
  otlp::Span& span = *scope().add_spans() = std::move(open_.back().span);
  open_.pop_back();
  span.set_end_time_unix_nano(unix_ns);
  if (Raises(how)) span.mutable_status()->set_code(kError);
  bytes_ += span.ByteSizeLong();
}

absl::Status OtlpWriter::Flush(bool at_end) {
  if (bytes_ < (at_end ? 1 : kExportPieceBytes)) return absl::OkStatus();
  const std::string bytes = piece_.SerializeAsString();
  scope().clear_spans();
  bytes_ = 0;
  return sink_(bytes);
}

}  // namespace frametap
