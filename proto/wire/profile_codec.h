// A window's profile travels as encoded parts, which the collector stores without encoding again.
#pragma once

#include "frametap/v1/profile.pb.h"

namespace frametap {

inline v1::EncodedProfile EncodeProfile(const v1::Profile& profile) {
  v1::EncodedProfile encoded;
  encoded.set_elapsed_ns(profile.elapsed_ns());
  encoded.set_recorded_ns(profile.recorded_ns());
  encoded.set_functions(profile.functions().SerializeAsString());
  encoded.set_tree(profile.tree().SerializeAsString());
  return encoded;
}

// False if a part is malformed. It keeps the memory that `profile` has.
inline bool DecodeProfile(const v1::EncodedProfile& encoded, v1::Profile& profile) {
  profile.set_elapsed_ns(encoded.elapsed_ns());
  profile.set_recorded_ns(encoded.recorded_ns());
  return profile.mutable_functions()->ParseFromString(encoded.functions()) &&
         profile.mutable_tree()->ParseFromString(encoded.tree());
}

// For a window that is known to be well formed.
inline v1::Profile ProfileOf(const v1::ProfileWindow& window) {
  v1::Profile profile;
  DecodeProfile(window.profile(), profile);
  return profile;
}

}  // namespace frametap
