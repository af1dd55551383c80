// How every engine turns messages into the bytes of a column.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "proto/wire/compression.h"
#include "server/store/store.h"

namespace frametap {

// A message as a compressed column.
std::string Pack(const google::protobuf::MessageLite& message, Texture texture);
absl::Status Unpack(std::string_view column, google::protobuf::MessageLite& message);
// A message from a column that is not compressed.
absl::Status Parse(std::string_view column, google::protobuf::MessageLite& message);

// A profile as the columns of a row.
struct PackedProfile {
  uint64_t elapsed_ns = 0;
  uint64_t recorded_ns = 0;
  std::string functions;
  std::string tree;
};

PackedProfile PackProfile(const v1::EncodedProfile& profile);
// An empty `tree` leaves the profile's as it is.
absl::Status UnpackProfile(uint64_t elapsed_ns, uint64_t recorded_ns, std::string_view functions,
                           std::string_view tree, v1::Profile& profile);

// The batch's process, end and crash alone, packed.
std::string CrashRecord(const v1::Batch& batch);

// The type, origin and catch site alone, not compressed.
std::string SiteRecord(v1::ErrorCount error);
// As ErrorSum::scaled.
uint64_t Scaled(uint64_t count, const v1::ErrorReport& report);

// Refuses to read more agents at once than memory should hold.
absl::Status CheckAgentCount(size_t count);

}  // namespace frametap
