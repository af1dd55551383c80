#pragma once

#include <cstdint>

#include "absl/container/node_hash_map.h"
#include "absl/types/span.h"
#include "server/store/store.h"

namespace frametap {

// The functions that one answer names. Not thread-safe.
class FunctionDirectory {
 public:
  explicit FunctionDirectory(Store& store) : store_(store) {}

  // An id that no stream has defined gets a name that says so.
  absl::Status Load(absl::Span<const uint64_t> ids);

  // `id` has been loaded. The result lives as long as the directory.
  const v1::Function& operator[](uint64_t id) const { return functions_.at(id); }

 private:
  Store& store_;
  absl::node_hash_map<uint64_t, v1::Function> functions_;
};

}  // namespace frametap
