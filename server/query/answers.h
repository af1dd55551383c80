// The logic of the query service, free of any transport. query.proto says what each answer holds.
#pragma once

#include "frametap/v1/error_query.pb.h"
#include "frametap/v1/export.pb.h"
#include "frametap/v1/process_query.pb.h"
#include "frametap/v1/profile_query.pb.h"
#include "frametap/v1/snapshot_query.pb.h"
#include "proto/model/limits.h"
#include "server/store/store.h"

namespace frametap {

// Takes one message of a stream. Any status but OK ends the answer.
template <typename Response>
using Sink = absl::FunctionRef<absl::Status(const Response&)>;

// Lists stop, and say so, once they are this large.
inline constexpr size_t kMaxListBytes = kMaxMessageBytes / 2;
inline constexpr size_t kExportPieceBytes = size_t{1} << 20;

absl::StatusOr<v1::ListProcessesResponse> ListProcesses(Store& store,
                                                        const v1::ListProcessesRequest& request,
                                                        Interrupt interrupt);

absl::StatusOr<v1::TopResponse> Top(Store& store, const v1::TopRequest& request,
                                    Interrupt interrupt);

absl::StatusOr<v1::FlameResponse> Flame(Store& store, const v1::FlameRequest& request,
                                        Interrupt interrupt);

absl::StatusOr<v1::GetFunctionResponse> GetFunction(Store& store,
                                                    const v1::GetFunctionRequest& request,
                                                    Interrupt interrupt);

absl::Status ListSnapshots(Store& store, const v1::ListSnapshotsRequest& request,
                           Interrupt interrupt, Sink<v1::ListSnapshotsResponse> sink);

absl::StatusOr<v1::GroupSnapshotsResponse> GroupSnapshots(Store& store,
                                                          const v1::GroupSnapshotsRequest& request,
                                                          Interrupt interrupt);

absl::StatusOr<v1::DiffSnapshotsResponse> DiffSnapshots(Store& store,
                                                        const v1::DiffSnapshotsRequest& request,
                                                        Interrupt interrupt);

absl::StatusOr<v1::GetSnapshotResponse> GetSnapshot(Store& store,
                                                    const v1::GetSnapshotRequest& request);

absl::StatusOr<v1::ListErrorsResponse> ListErrors(Store& store,
                                                  const v1::ListErrorsRequest& request,
                                                  Interrupt interrupt);

absl::Status Export(Store& store, const v1::ExportRequest& request, Interrupt interrupt,
                    Sink<v1::ExportResponse> sink);

}  // namespace frametap
