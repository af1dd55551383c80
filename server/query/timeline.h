#pragma once

#include "frametap/v1/timeline.pb.h"
#include "server/store/store.h"

namespace frametap {

// Its time grows with the recording, and its memory with `max_spans`.
absl::StatusOr<v1::GetTimelineResponse> GetTimeline(Store& store,
                                                    const v1::GetTimelineRequest& request,
                                                    Interrupt interrupt);

}  // namespace frametap
