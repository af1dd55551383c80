#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "server/store/store.h"

namespace frametap {

// Notices what the collectors of a shared store change in its registry. Not thread-safe.
class RegistryWatch {
 public:
  using Entries = std::vector<std::string>;
  using Listener = absl::FunctionRef<absl::Status(const Shelf&, const Entries&)>;

  RegistryWatch(Store& store, std::vector<Registry> kinds)
      : store_(store), kinds_(std::move(kinds)) {}

  // Gives `listen` each shelf that has changed since it last took it without failing.
  absl::Status Poll(Listener listen);

 private:
  Store& store_;
  const std::vector<Registry> kinds_;
  std::map<std::pair<Registry, std::string>, uint64_t> revisions_;
};

}  // namespace frametap
