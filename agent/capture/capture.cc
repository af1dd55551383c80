// Capture is a few passes of a Walker, and nearly always one. The first hopes that everything fits
// and that no secret is repeated. Only if it was wrong does another share out the room, or look for
// copies of the secrets that the first has found.
#include "agent/capture/capture.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "agent/capture/walker.h"

namespace frametap::capture {
namespace {

// Room for a list's own header, or for a root's name and the reason that it was left out.
constexpr size_t kLeastRoom = 64;
constexpr int kMaxPasses = 6;

// Shares room between roots: those known to be small get what they need, the rest equal parts.
class Shares {
 public:
  explicit Shares(size_t roots) : roots_(roots) {}

  void StartPass() {
    next_ = 0;
    reserved_ = 0;
    large_ = roots_;
    for (const uint32_t need : std::span(needs_).first(measured_)) {
      reserved_ += need;
      large_ -= need == 0 ? 0 : 1;
    }
  }

  size_t Take(size_t room) {
    const size_t need = next_ < measured_ ? needs_[next_] : 0;
    reserved_ -= need;
    if (need != 0) return need + kLeastRoom;
    return (room - std::min(room, reserved_ + kLeastRoom)) / large_--;
  }

  void Record(size_t used, bool cut) {
    if (next_ < needs_.size()) {
      needs_[next_] = cut ? 0 : static_cast<uint32_t>(used);
      measured_ = std::max(measured_, next_ + 1);
    }
    ++next_;
  }

 private:
  size_t roots_;
  size_t next_ = 0;
  size_t measured_ = 0;
  size_t reserved_ = 0;
  size_t large_ = 0;
  std::array<uint32_t, 256> needs_;  // Zero for a large root.
};

// Without `shares`, the output is good only if the walker cut nothing for size.
void WriteList(Walker& walker, ValueList& list, Shares* shares, std::span<std::byte> out) {
  ValueWriter& writer = walker.writer();
  const size_t start = writer.size();
  const size_t limit = writer.limit();
  const ValueWriter::Container container = writer.OpenList();
  if (!container) return;
  Omission omission = Omission::kNone;
  Siblings siblings;
  for (const NamedValue& root : list.roots) {
    const size_t before = writer.size();
    const size_t cuts = walker.size_cuts();
    if (shares != nullptr) {
      const size_t least = 2 * kLeastRoom + root.name.size();
      writer.set_limit(std::min(limit, before + std::max(shares->Take(limit - before), least)));
    }
    if (!walker.WriteRoot(root.name, root.value, siblings)) omission = Omission::kSize;
    if (shares != nullptr) shares->Record(writer.size() - before, walker.size_cuts() != cuts);
  }
  writer.Close(container, list.roots.size(), omission);
  list.encoded = out.subspan(start, writer.size() - start);
}

void WriteLists(Walker& walker, std::span<ValueList> lists, Shares* shares,
                std::span<std::byte> out) {
  if (shares != nullptr) shares->StartPass();
  size_t later = std::ranges::count_if(lists, [](auto& list) { return !list.roots.empty(); });
  for (ValueList& list : lists) {
    list.encoded = {};
    if (list.roots.empty()) continue;
    const size_t kept = std::min(out.size(), --later * kLeastRoom);
    walker.writer().set_limit(std::max(walker.writer().size(), out.size() - kept));
    WriteList(walker, list, shares, out);
  }
}

}  // namespace

size_t Capture(const Policy& policy, Secrets& secrets, std::span<ValueList> lists,
               std::span<std::byte> out) {
  out = out.first(std::min<size_t>(out.size(), policy.max_size()));
  size_t roots = 0;
  for (const ValueList& list : lists) roots += list.roots.size();
  Shares shares(roots);
  Walker::Mode mode;
  int shared_passes = 0;
  size_t dirty = 0;
  for (int pass = 1;; ++pass) {
    // Other threads may keep making secrets. Hiding all text ends that race safely.
    if (pass == kMaxPasses) secrets.Fill();
    Walker walker(policy, secrets, mode, out);
    WriteLists(walker, lists, mode.share_room ? &shares : nullptr, out);
    const size_t size = walker.writer().size();
    dirty = std::max(dirty, size);
    shared_passes += mode.share_room ? 1 : 0;
    // The first shared pass cannot know how little the later roots need.
    const bool reshare = walker.size_cuts() > 0 &&
                         (shared_passes == 0 || (shared_passes == 1 && size < out.size() * 7 / 8));
    const bool leaks = walker.MayHaveMissedCopies();
    if ((!reshare && !leaks) || pass == kMaxPasses) {
      std::ranges::fill(out.subspan(size, dirty - size), std::byte{0});
      return size;
    }
    mode.share_room |= reshare;
    mode.find_copies |= leaks;
  }
}

size_t Capture(const Policy& policy, Secrets& secrets, std::span<const NamedValue> roots,
               std::span<std::byte> out) {
  ValueList list{roots};
  return Capture(policy, secrets, std::span(&list, 1), out);
}

size_t Capture(const Policy& policy, std::span<const NamedValue> roots, std::span<std::byte> out) {
  Secrets secrets;
  return Capture(policy, secrets, roots, out);
}

}  // namespace frametap::capture
