// For the collector's benchmarks, which start from the store of a real service named `bench`.
#pragma once

#include <iostream>

#include "server/store/profile_merger.h"
#include "server/store/sqlite/sqlite_store.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {

inline constexpr auto kNeverStop = [] { return absl::OkStatus(); };

inline void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}

// The heaviest paths of the service's whole profile as each window, with times that vary.
class Windows {
 public:
  explicit Windows(Store& real) {
    ProfileMerger merger;
    merger.Add(real.MergeProfile({.service = "bench"}, ProfileParts::kFunctionsAndTree, kNeverStop)
                   .value());
    v1::Profile profile = std::move(merger).Finish(kNodes);
    if (profile.tree().parents_size() < 2000) Check(absl::InternalError("the tree is too small"));
    const auto& ids = profile.functions().ids();
    const auto functions = real.ReadFunctions(std::vector(ids.begin(), ids.end())).value();
    for (const auto& [id, function] : functions) {
      *variants_[0].add_functions() = function;
    }
    profile.set_elapsed_ns(kSecond);
    profile.set_recorded_ns(kSecond);
    std::mt19937_64 random(1);
    for (v1::ConnectRequest& variant : variants_) {
      v1::Profile varied = profile;
      v1::FunctionTable& table = *varied.mutable_functions();
      for (auto* column : {varied.mutable_tree()->mutable_self_ns(), table.mutable_self_ns(),
                           table.mutable_total_ns(), table.mutable_durations()->mutable_counts()}) {
        for (uint64_t& figure : *column) figure += random() % (figure + 1);
      }
      *variant.mutable_batch()->add_windows()->mutable_profile() = EncodeProfile(varied);
    }
  }

  v1::ConnectRequest Next(uint64_t agent, int64_t end_ns) {
    v1::ConnectRequest request = Request(agent, ++sequences_[agent]);
    const v1::ConnectRequest& variant = variants_[made_ % variants_.size()];
    if (made_++ == 0) *request.mutable_functions() = variant.functions();
    request.mutable_batch()->set_made_unix_ns(end_ns);
    v1::ProfileWindow& window = *request.mutable_batch()->add_windows();
    window.set_start_unix_ns(end_ns - kSecond);
    window.set_end_unix_ns(end_ns);
    *window.mutable_profile() = variant.batch().windows(0).profile();
    return request;
  }

 private:
  static constexpr size_t kNodes = 2500;

  std::vector<v1::ConnectRequest> variants_{61};
  std::map<uint64_t, uint64_t> sequences_;
  size_t made_ = 0;
};

}  // namespace frametap::synthetic
