// What the audit log says of each request that changes what a service does.
#pragma once

#include "absl/status/statusor.h"
#include "frametap/v1/admin.pb.h"
#include "frametap/v1/control.pb.h"
#include "proto/wire/status.h"
#include "server/access/caller.h"
#include "server/store/store.h"

namespace frametap {

v1::AuditEntry AuditEntryOf(const v1::AddProbeRequest& request);
v1::AuditEntry AuditEntryOf(const v1::RemoveProbeRequest& request);
v1::AuditEntry AuditEntryOf(const v1::RecordRequest& request);
v1::AuditEntry AuditEntryOf(const v1::SetPausedRequest& request);

// Adds what only the response tells.
void Complete(v1::AuditEntry& entry, const v1::AddProbeResponse& response);
void Complete(v1::AuditEntry& entry, const v1::RemoveProbeResponse& response);
void Complete(v1::AuditEntry& entry, const v1::RecordResponse& response);
inline void Complete(v1::AuditEntry& /*entry*/, const v1::SetPausedResponse& /*response*/) {}

// Whether the action only makes less be captured. Those must work even if the store does not.
bool IsOffSwitch(const v1::AuditEntry& entry);

// Runs `act`, which gives the response, once the request is in the audit log. Then adds how it
// went.
template <typename Request, typename Act>
auto Audited(const absl::StatusOr<Caller>& caller, const Request& request, Act act)
    -> decltype(act()) {
  FRAMETAP_TRY(caller.status());
  v1::AuditEntry entry = AuditEntryOf(request);
  if (!IsOffSwitch(entry)) FRAMETAP_TRY(caller->Audit(entry));
  auto response = act();
  response.ok() ? Complete(entry, *response) : entry.set_failure(response.status().ToString());
  caller->Audit(entry).IgnoreError();
  return response;
}

absl::StatusOr<v1::ListAuditEntriesResponse> ListAuditEntries(
    Store& store, const v1::ListAuditEntriesRequest& request);

}  // namespace frametap
