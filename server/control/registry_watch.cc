#include "server/control/registry_watch.h"

#include "proto/wire/status.h"

namespace frametap {

absl::Status RegistryWatch::Poll(Listener listen) {
  FRAMETAP_ASSIGN(const std::vector<Shelf> shelves, store_.ReadShelves(kinds_));
  for (const Shelf& shelf : shelves) {
    uint64_t& known = revisions_[{shelf.registry, shelf.service}];
    if (known == shelf.revision) continue;
    FRAMETAP_ASSIGN(const Entries entries, store_.ReadEntries(shelf.registry, shelf.service));
    FRAMETAP_TRY(listen(shelf, entries));
    known = shelf.revision;
  }
  return absl::OkStatus();
}

}  // namespace frametap
