#pragma once

#include "frametap/v1/explain.pb.h"
#include "server/control/probe_desk.h"

namespace frametap {

// ProbeDesk::Add, on the caller's behalf. PERMISSION_DENIED leaves an explanation with the stored
// snapshots; any other failure ends it.
using ProbeAdder =
    absl::FunctionRef<absl::StatusOr<v1::AddProbeResponse>(const v1::AddProbeRequest&)>;

// Answers from stored snapshots if they are enough, and otherwise probes for more.
absl::Status Explain(Store& store, ProbeDesk& desk, const v1::ExplainRequest& request,
                     ProbeAdder add_probe, Interrupt interrupt, Sink<v1::ExplainResponse> sink);

}  // namespace frametap
