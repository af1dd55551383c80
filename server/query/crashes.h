#pragma once

#include "frametap/v1/crash_query.pb.h"
#include "server/store/store.h"

namespace frametap {

absl::StatusOr<v1::ListCrashesResponse> ListCrashes(Store& store,
                                                    const v1::ListCrashesRequest& request,
                                                    Interrupt interrupt);

}  // namespace frametap
