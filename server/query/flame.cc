// Lists the call tree.
#include <algorithm>
#include <numeric>

#include "proto/model/function_id.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/named_profile.h"
#include "server/query/own_code.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

// Gives the time of every other function to its nearest caller among the application's own.
void KeepApplication(const ProfileReader& reader, const Strings& packages, v1::Profile& profile) {
  v1::FunctionTable& table = *profile.mutable_functions();
  std::vector<bool> is_own;
  for (const uint64_t id : table.ids()) is_own.push_back(IsOwn(reader[id], packages));
  const v1::CallTree whole = std::exchange(*profile.mutable_tree(), {});
  v1::CallTree& tree = *profile.mutable_tree();
  // By node number, which is the row plus one: the number of the nearest node that stays.
  std::vector<uint32_t> kept(whole.parents_size() + 1);
  std::vector<bool> is_inside(kept.size());
  for (int node = 0; node < whole.parents_size(); ++node) {
    const uint32_t parent = whole.parents(node);
    is_inside[node + 1] = is_inside[parent] || is_own[whole.functions(node)];
    // With no such caller, the outermost function stays, to hold the time.
    if (is_own[whole.functions(node)] || parent == 0) {
      tree.add_parents(is_inside[parent] ? kept[parent] : 0);
      tree.add_functions(whole.functions(node));
      tree.add_calls(whole.calls(node));
      tree.add_self_ns(whole.self_ns(node));
      kept[node + 1] = tree.parents_size();
    } else {
      kept[node + 1] = kept[parent];
      Accumulate(*tree.mutable_self_ns()->Mutable(static_cast<int>(kept[parent]) - 1),
                 whole.self_ns(node));
    }
  }
}

// The figures of `part`, which went into `sum`, in the shape of that one's tree.
v1::CallTree Project(const v1::Profile& part, const v1::Profile& sum) {
  v1::CallTree tree = sum.tree();
  std::ranges::fill(*tree.mutable_calls(), 0);
  std::ranges::fill(*tree.mutable_self_ns(), 0);
  const auto id_at = [](const v1::Profile& profile, int node) {
    return profile.functions().ids(static_cast<int>(profile.tree().functions(node)));
  };
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> numbers;
  for (int node = 0; node < tree.parents_size(); ++node) {
    numbers[{tree.parents(node), id_at(sum, node)}] = node + 1;
  }
  std::vector<uint32_t> places(part.tree().parents_size() + 1);
  std::vector<bool> is_pruned(places.size());
  for (int node = 0; node < part.tree().parents_size(); ++node) {
    const uint32_t parent = part.tree().parents(node);
    uint32_t& place = places[node + 1] = places[parent];
    is_pruned[node + 1] = is_pruned[parent];
    if (!is_pruned[parent]) {
      auto found = numbers.find({place, id_at(part, node)});
      is_pruned[node + 1] = found == numbers.end();
      if (is_pruned[node + 1]) found = numbers.find({place, kOtherFunctionId});
      if (found != numbers.end()) {
        place = found->second;
        Accumulate(*tree.mutable_calls()->Mutable(static_cast<int>(place) - 1),
                   part.tree().calls(node));
      }
    }
    if (place == 0) continue;
    Accumulate(*tree.mutable_self_ns()->Mutable(static_cast<int>(place) - 1),
               part.tree().self_ns(node));
  }
  return tree;
}

// `before` is empty, or has the shape of `now`.
void List(const ProfileReader& reader, const v1::Profile& shape, const v1::CallTree& now,
          const v1::CallTree& before, v1::FlameResponse& response) {
  const std::vector<uint64_t> times = SubtreeTimes(now);
  const std::vector<uint64_t> times_before = SubtreeTimes(before);
  const auto weight = [&](int node) {
    const uint64_t was = times_before.empty() ? 0 : times_before[node];
    return std::max(times[node], was) - std::min(times[node], was);
  };
  const auto name_of = [&](int node) -> const std::string& {
    return reader.FunctionAt(shape, node).name();
  };

  // Lightest first, as they are taken from the end. A tree can be too deep for recursion.
  std::vector<int> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int a, int b) {
    return weight(a) != weight(b) ? weight(a) < weight(b) : name_of(a) > name_of(b);
  });
  std::vector<std::vector<int>> children(times.size() + 1);
  for (const int node : order) children[now.parents(node)].push_back(node);

  absl::flat_hash_map<uint32_t, uint32_t> name_positions;
  for (std::vector<int> path = {0}; !path.empty();) {
    std::vector<int>& unvisited = children[path.back()];
    if (unvisited.empty()) {
      path.pop_back();
      continue;
    }
    const int node = unvisited.back();
    unvisited.pop_back();
    const auto [name, added] =
        name_positions.try_emplace(now.functions(node), response.function_names_size());
    if (added) response.add_function_names(name_of(node));
    v1::FlameNode& listed = *response.add_nodes();
    listed.set_depth(path.size() - 1);
    listed.set_function(name->second);
    listed.set_calls(now.calls(node));
    listed.set_self_ns(now.self_ns(node));
    listed.set_total_ns(times[node]);
    if (!times_before.empty()) {
      listed.set_baseline_calls(before.calls(node));
      listed.set_baseline_self_ns(before.self_ns(node));
      listed.set_baseline_total_ns(times_before[node]);
    }
    path.push_back(node + 1);
  }
}

}  // namespace

absl::StatusOr<v1::FlameResponse> Flame(Store& store, const v1::FlameRequest& request,
                                        Interrupt interrupt) {
  ProfileReader reader(store, interrupt);
  v1::FlameResponse response;
  FRAMETAP_ASSIGN(auto sides, reader.ReadSides(request, ProfileParts::kFunctionsAndTree, response));
  const Strings packages(request.application_packages().begin(),
                         request.application_packages().end());
  ProfileMerger merger;
  for (v1::Profile& side : sides) {
    if (request.application_only()) KeepApplication(reader, packages, side);
    merger.Add(side);
  }
  const size_t max_nodes = request.max_nodes() == 0 ? kMaxMergedNodes : request.max_nodes();
  const v1::Profile sum = std::move(merger).Finish(std::min(max_nodes, kMaxMergedNodes));
  if (request.has_baseline()) {
    List(reader, sum, Project(sides[0], sum), Project(sides[1], sum), response);
  } else {
    List(reader, sum, sum.tree(), {}, response);
  }
  return response;
}

}  // namespace frametap
