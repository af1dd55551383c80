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

// Live probes on one service. A process may have as many again from its own options.
inline constexpr size_t kMaxProbes = 32;
// A probe's target, condition and capture paths together.
inline constexpr size_t kMaxProbeTextBytes = 8192;
inline constexpr uint64_t kMaxProbeSeconds = uint64_t{7} * 24 * 3600;
inline constexpr size_t kMaxProbeDetailBytes = 1024;
inline constexpr size_t kMaxLineSteps = 2000;
inline constexpr size_t kMaxTraceNodes = 20'000;
// In one error report.
inline constexpr size_t kMaxErrorCounts = 4096;

}  // namespace frametap
