#include "server/store/records.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr size_t kMaxColumnBytes = size_t{1} << 30;
constexpr size_t kMaxAgentsRead = 500'000;

}  // namespace

std::string Pack(const google::protobuf::MessageLite& message, Texture texture) {
  return Compress(message.SerializeAsString(), texture);
}

absl::Status Unpack(std::string_view column, google::protobuf::MessageLite& message) {
  const absl::StatusOr<std::string> bytes = Decompress(column, kMaxColumnBytes);
  if (bytes.ok()) return Parse(*bytes, message);
  return absl::DataLossError(absl::StrCat("the store is damaged: ", bytes.status().message()));
}

absl::Status Parse(std::string_view column, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(column.data(), static_cast<int>(column.size()))) {
    return absl::OkStatus();
  }
  return absl::DataLossError("the store is damaged: a row cannot be decoded");
}

PackedProfile PackProfile(const v1::EncodedProfile& profile) {
  return {profile.elapsed_ns(), profile.recorded_ns(),
          Compress(profile.functions(), Texture::kRuns), Compress(profile.tree(), Texture::kRuns)};
}

absl::Status UnpackProfile(uint64_t elapsed_ns, uint64_t recorded_ns, std::string_view functions,
                           std::string_view tree, v1::Profile& profile) {
  profile.set_elapsed_ns(elapsed_ns);
  profile.set_recorded_ns(recorded_ns);
  FRAMETAP_TRY(Unpack(functions, *profile.mutable_functions()));
  return tree.empty() ? absl::OkStatus() : Unpack(tree, *profile.mutable_tree());
}

std::string CrashRecord(const v1::Batch& batch) {
  v1::Batch kept;
  *kept.mutable_process() = batch.process();
  *kept.mutable_status()->mutable_end() = batch.status().end();
  *kept.mutable_crash() = batch.crash();
  return Pack(kept, Texture::kRepetitive);
}

std::string SiteRecord(v1::ErrorCount error) {
  error.clear_count();
  error.mutable_origin()->clear_locals();
  if (error.has_catch_site()) error.mutable_catch_site()->clear_locals();
  return error.SerializeAsString();
}

uint64_t Scaled(uint64_t count, const v1::ErrorReport& report) {
  if (report.blindness() != v1::BLINDNESS_BUDGET || report.observed_ns() == 0) return count;
  const auto length = static_cast<double>(report.end_unix_ns() - report.start_unix_ns());
  const double scale = length / static_cast<double>(report.observed_ns());
  return std::llround(std::min(static_cast<double>(count) * scale, 0x1p50));
}

absl::Status CheckAgentCount(size_t count) {
  if (count <= kMaxAgentsRead) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the range has more than ", kMaxAgentsRead, " processes. Choose a shorter one"));
}

}  // namespace frametap
