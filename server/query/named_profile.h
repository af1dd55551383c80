// Profiles as answers use them: with one row for each function's name.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frametap/v1/profile_query.pb.h"
#include "server/query/function_directory.h"

namespace frametap {

struct NamedProfile {
  v1::Profile profile;
  v1::Quality quality;
};

// Reads the profiles of one answer. In all of them a name has one id: that of the function of that
// name which was called most, in the first profile to have the name. Not thread-safe.
class ProfileReader {
 public:
  ProfileReader(Store& store, Interrupt interrupt)
      : store_(store), interrupt_(interrupt), functions_(store) {}

  absl::StatusOr<v1::Profile> Sum(const Filter& filter, ProfileParts parts);
  absl::StatusOr<NamedProfile> Read(const v1::Selection& selection, ProfileParts parts);

  // The selection's profile, and then the baseline's, scaled to it, if the request has one. Fills
  // in the response's `quality` and `baseline`.
  absl::StatusOr<std::vector<v1::Profile>> ReadSides(const auto& request, ProfileParts parts,
                                                     auto& response) {
    return ReadSides(request.selection(), request.has_baseline() ? &request.baseline() : nullptr,
                     parts, *response.mutable_quality(),
                     request.has_baseline() ? response.mutable_baseline() : nullptr);
  }

  // `id` is in a profile that this has read, or is that of `(other)`.
  const v1::Function& operator[](uint64_t id) const { return functions_[id]; }
  const v1::Function& FunctionAt(const v1::Profile& profile, int node) const {
    return functions_[profile.functions().ids(static_cast<int>(profile.tree().functions(node)))];
  }
  std::optional<uint64_t> IdOf(std::string_view name) const;

 private:
  absl::StatusOr<std::vector<v1::Profile>> ReadSides(v1::Selection selection,
                                                     const v1::Selection* baseline,
                                                     ProfileParts parts, v1::Quality& quality,
                                                     v1::Baseline* about);

  Store& store_;
  Interrupt interrupt_;
  FunctionDirectory functions_;
  absl::flat_hash_map<std::string_view, uint64_t> ids_by_name_;
};

}  // namespace frametap
