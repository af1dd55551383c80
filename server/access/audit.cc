#include "server/access/audit.h"

#include "absl/strings/str_cat.h"
#include "proto/model/limits.h"
#include "proto/model/units.h"
#include "proto/model/value_quoting.h"

namespace frametap {
namespace {

// As on the command line.
void AddFlag(const char* flag, const std::string& value, std::string& detail) {
  if (value.empty()) return;
  absl::StrAppend(&detail, detail.empty() ? "" : " ", flag, " ");
  if (value.find_first_of(" '\"\\") == std::string::npos) {
    detail += value;
  } else {
    AppendQuoted(value, detail);
  }
}

void AddDuration(const char* flag, uint64_t ns, std::string& detail) {
  if (ns == 0) return;
  AddFlag(flag, FormatDuration(std::chrono::nanoseconds(std::min<uint64_t>(ns, kEndOfTime))),
          detail);
}

void AddLabels(const auto& labels, std::string& detail) {
  for (const auto& [key, value] : Labels(labels.begin(), labels.end())) {
    AddFlag("--label", absl::StrCat(key, "=", value), detail);
  }
}

v1::AuditEntry NewEntry(const char* action, const std::string& service) {
  v1::AuditEntry entry;
  entry.set_action(action);
  entry.set_service(service);
  return entry;
}

}  // namespace

v1::AuditEntry AuditEntryOf(const v1::AddProbeRequest& request) {
  const v1::Probe& probe = request.probe();
  v1::AuditEntry entry =
      NewEntry(probe.kind() == v1::PROBE_KIND_TRACE ? "trace" : "watch", request.service());
  std::string& detail = *entry.mutable_detail() = probe.target();
  AddFlag("--when", probe.when(), detail);
  for (const std::string& path : probe.capture()) AddFlag("--capture", path, detail);
  if (probe.lines()) detail += " --lines";
  AddDuration("--over", request.over_ns(), detail);
  AddDuration("--ttl", request.ttl_ns(), detail);
  if (request.has_max_hits()) AddFlag("--hits", std::to_string(request.max_hits()), detail);
  AddLabels(request.labels(), detail);
  return entry;
}

v1::AuditEntry AuditEntryOf(const v1::RemoveProbeRequest& request) {
  v1::AuditEntry entry = NewEntry("remove", "");
  entry.set_id(request.probe_id());
  return entry;
}

v1::AuditEntry AuditEntryOf(const v1::RecordRequest& request) {
  v1::AuditEntry entry = NewEntry("record", request.service());
  AddDuration("--for", request.duration_ns(), *entry.mutable_detail());
  AddLabels(request.labels(), *entry.mutable_detail());
  return entry;
}

v1::AuditEntry AuditEntryOf(const v1::SetPausedRequest& request) {
  return NewEntry(request.paused() ? "pause" : "resume", request.service());
}

void Complete(v1::AuditEntry& entry, const v1::AddProbeResponse& response) {
  entry.set_id(response.probe().probe().id());
}

void Complete(v1::AuditEntry& entry, const v1::RemoveProbeResponse& response) {
  entry.set_service(response.probe().service());
  entry.set_detail(response.probe().probe().target());
}

void Complete(v1::AuditEntry& entry, const v1::RecordResponse& response) {
  entry.set_id(response.recording().id());
}

bool IsOffSwitch(const v1::AuditEntry& entry) {
  return entry.action() == "pause" || entry.action() == "remove";
}

absl::StatusOr<v1::ListAuditEntriesResponse> ListAuditEntries(
    Store& store, const v1::ListAuditEntriesRequest& request) {
  const Filter filter{
      .service = request.service(),
      .since_unix_ns = request.since_unix_ns(),
      .until_unix_ns = request.until_unix_ns() == 0 ? kEndOfTime : request.until_unix_ns()};
  v1::ListAuditEntriesResponse response;
  size_t bytes = 0;
  const auto keep = [&](std::string_view entry) -> absl::StatusOr<bool> {
    bytes += entry.size();
    const auto count = static_cast<uint32_t>(response.entries_size());
    response.set_more(bytes > kMaxMessageBytes / 2 || (count != 0 && count == request.limit()));
    if (response.more()) return false;
    if (response.add_entries()->ParseFromArray(entry.data(), static_cast<int>(entry.size()))) {
      return true;
    }
    return absl::DataLossError("an entry of the audit log is damaged");
  };
  FRAMETAP_TRY(store.ScanAuditEntries(filter, keep));
  return response;
}

}  // namespace frametap
