#include "agent/probe/line_log.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/model/value_writer.h"
#include "proto/model/values.h"

namespace frametap::probe {
namespace {

constexpr size_t kMostBytes = size_t{1} << 20;

struct Local {
  std::string_view name;
  std::string_view encoded;
};

std::vector<Local> Split(std::string_view list) {
  std::vector<Local> locals;
  std::string_view rest = ReadValues(list).encoded_children;
  Value value;
  for (std::string_view before = rest; !rest.empty() && TakeValue(rest, value); before = rest) {
    locals.push_back({value.step.text, before.substr(0, before.size() - rest.size())});
  }
  return locals;
}

// The locals of `after` that are not the same in `before`, as a list; or nothing.
std::string Changed(const std::vector<Local>& before, const std::vector<Local>& after,
                    size_t bytes) {
  std::string list(bytes + 2 * ValueWriter::kNodeOverhead, '\0');
  ValueWriter writer(std::as_writable_bytes(std::span(list)));
  const ValueWriter::Container opened = writer.OpenList();
  size_t count = 0;
  for (const Local& local : after) {
    if (!std::ranges::contains(before, local.encoded, &Local::encoded)) {
      count += writer.Append(local.encoded) ? 1 : 0;
    }
  }
  writer.Close(opened, count);
  list.resize(count > 0 ? writer.size() : 0);
  return list;
}

}  // namespace

void LineLog::Reach(Snapshot& snapshot, const cpython::Frame* frame, uint32_t line,
                    uint64_t offset_ns) {
  const buffer::LineStep ran = std::exchange(step_, {line, offset_ns});
  if (ran.line == 0) return;
  if (steps_ == kMaxLineSteps || bytes_ > kMostBytes) {
    ++omitted_;
    return;
  }
  Roots& roots = ScratchRoots();
  roots.AddLocals(frame);
  const std::string_view now = snapshot.Capture(roots)[0];
  const std::vector<Local> before = Split(locals_);
  const std::vector<Local> after = Split(now);
  const std::string changed = Changed(before, after, now.size());
  snapshot.Add(buffer::MessageType::kLineStep, buffer::BytesOf(ran), changed);
  for (const Local& local : before) {
    // A name may also be absent because the list had no room for it.
    if (!std::ranges::contains(after, local.name, &Local::name) &&
        (now.empty() || ReadValues(now).IsWhole())) {
      snapshot.Add(buffer::MessageType::kUnbound, local.name);
    }
  }
  locals_ = now;
  ++steps_;
  bytes_ += changed.size();
}

}  // namespace frametap::probe
