// What a batch may hold. The uplink stays within these limits; the collector rejects what doesn't.
#pragma once

#include <cstddef>
#include <cstdint>

namespace frametap {

inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;
inline constexpr size_t kMaxServiceNameBytes = 200;
inline constexpr size_t kMaxLabels = 32;
inline constexpr size_t kMaxLabelBytes = 256;
// Of a function's name, and of its file's.
inline constexpr size_t kMaxFunctionTextBytes = 1024;
inline constexpr uint32_t kMaxFunctionsPerProcess = 1U << 18;
inline constexpr size_t kMaxWindowNodes = 32768;
inline constexpr size_t kMaxSnapshotStackFrames = 128;
inline constexpr uint32_t kMaxTraceBlockEvents = 1U << 21;
inline constexpr uint64_t kMaxRecordingSeconds = 600;

}  // namespace frametap
