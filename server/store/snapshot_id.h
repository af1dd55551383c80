#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "frametap/v1/snapshot.pb.h"

namespace frametap {

// The time by which snapshots are ordered and found.
inline int64_t EndOf(const v1::Snapshot& snapshot) {
  return snapshot.start_unix_ns() + static_cast<int64_t>(snapshot.duration_ns());
}

// Names a snapshot by its batch and its place there, so every collector gives it the same id.
struct SnapshotId {
  uint64_t batch_key = 0;
  uint32_t index = 0;
};

// The finaliser of SplitMix64. What it gives is stored.
constexpr uint64_t Scramble(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// A 55-bit hash. It is stored, and users keep ids, so it must never change.
uint64_t BatchKey(uint64_t agent_id, uint64_t sequence);

// Eleven base-32 digits for the batch, then as many as the index needs.
std::string FormatSnapshotId(SnapshotId id);
std::optional<SnapshotId> ParseSnapshotId(std::string_view text);

}  // namespace frametap
