// Turns a stored snapshot into what answers show of it.
#pragma once

#include "frametap/v1/snapshot_view.pb.h"
#include "proto/model/access_path.h"
#include "server/query/function_directory.h"
#include "server/store/store.h"

namespace frametap {

// With a `path` other than the root, only the values there are listed; see GetSnapshotRequest.
absl::Status Describe(const StoredSnapshot& stored, const AccessPath& path,
                      FunctionDirectory& functions, v1::SnapshotView& view);

// Its function and line.
absl::Status DescribeFrame(const v1::StackFrame& frame, FunctionDirectory& functions,
                           v1::Frame& view);

}  // namespace frametap
