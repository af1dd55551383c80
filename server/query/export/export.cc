#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/export/otlp_writer.h"
#include "server/query/export/perfetto_writer.h"
#include "server/query/export/tree_writers.h"

namespace frametap {
namespace {

template <typename Writer>
absl::StatusOr<v1::ExportSummary> ExportSlices(Store& store, const v1::ExportRequest& request,
                                               Interrupt interrupt, Sink<std::string> sink) {
  Writer writer(sink);
  return ReadSlices(store, request.selection(), request.recording_id(), interrupt, writer);
}

absl::StatusOr<v1::ExportSummary> ExportTree(Store& store, const v1::ExportRequest& request,
                                             decltype(WritePprof)& write, Interrupt interrupt,
                                             Sink<std::string> sink) {
  if (request.recording_id() != 0) {
    return absl::InvalidArgumentError(
        "this format holds the call tree of a range of time, and no recording");
  }
  ProfileReader reader(store, interrupt);
  FRAMETAP_ASSIGN(const NamedProfile named,
                  reader.Read(request.selection(), ProfileParts::kFunctionsAndTree));
  v1::ExportSummary summary;
  summary.set_call_paths(named.profile.tree().parents_size());
  *summary.mutable_quality() = named.quality;
  if (summary.call_paths() == 0) {
    return absl::NotFoundError("no call was recorded in this range. --since looks further back");
  }
  FRAMETAP_TRY(write(reader, named, sink));
  return summary;
}

absl::StatusOr<v1::ExportSummary> Write(Store& store, const v1::ExportRequest& request,
                                        Interrupt interrupt, Sink<std::string> sink) {
  switch (request.format()) {
    case v1::EXPORT_FORMAT_PERFETTO:
      return ExportSlices<PerfettoWriter>(store, request, interrupt, sink);
    case v1::EXPORT_FORMAT_OTLP:
      return ExportSlices<OtlpWriter>(store, request, interrupt, sink);
    case v1::EXPORT_FORMAT_PPROF:
      return ExportTree(store, request, WritePprof, interrupt, sink);
    case v1::EXPORT_FORMAT_FOLDED:
      return ExportTree(store, request, WriteFolded, interrupt, sink);
    default:
      return absl::InvalidArgumentError("name a format");
  }
}

}  // namespace

absl::Status Export(Store& store, const v1::ExportRequest& request, Interrupt interrupt,
                    Sink<v1::ExportResponse> sink) {
  v1::ExportResponse response;
  const auto send = [&](const std::string& piece) {
    response.set_data(piece);
    return sink(response);
  };
  FRAMETAP_ASSIGN(v1::ExportSummary summary, Write(store, request, interrupt, send));
  *response.mutable_summary() = std::move(summary);
  return sink(response);
}

}  // namespace frametap
