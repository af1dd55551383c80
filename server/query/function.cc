// One function over time, with its callers and callees.
#include <algorithm>
#include <array>
#include <map>

#include "absl/time/clock.h"
#include "proto/model/histogram.h"
#include "proto/model/target.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/named_profile.h"
#include "server/query/selection.h"
#include "server/query/statistics.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

constexpr uint32_t kDefaultSteps = 60;
constexpr uint32_t kMostSteps = 1000;
constexpr int64_t kSecond = 1'000'000'000;
// Round for people, and whole numbers of the slots that the store has summed already.
constexpr std::array<int64_t, 13> kStepSeconds = {1,   2,    10,   30,    60,    120,  300,
                                                  600, 1800, 3600, 10800, 21600, 86400};

using Neighbours = google::protobuf::RepeatedPtrField<v1::Neighbour>;

// Also takes a glob that fits one function alone.
absl::StatusOr<uint64_t> FindFunction(const ProfileReader& reader, const v1::FunctionTable& table,
                                      const std::string& name) {
  if (const std::optional<uint64_t> id = reader.IdOf(name)) return *id;
  std::string error;
  const std::optional<Target> target = Target::Parse(name, &error);
  std::vector<std::string> names;
  std::vector<uint64_t> matches;
  for (const uint64_t id : table.ids()) {
    names.push_back(reader[id].name());
    if (target && target->line() == 0 && target->MatchesName(names.back())) matches.push_back(id);
  }
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) {
    return UnknownName("no call of '" + name + "' was recorded in this range", name, names,
                       "`frametap top` lists the functions");
  }
  return absl::InvalidArgumentError("'" + name + "' matches both " + reader[matches[0]].name() +
                                    " and " + reader[matches[1]].name() + ". Name one");
}

void AddNeighbours(const ProfileReader& reader, const v1::Profile& profile, uint32_t row,
                   v1::GetFunctionResponse& response) {
  const v1::CallTree& tree = profile.tree();
  const std::vector<uint64_t> times = SubtreeTimes(tree);
  std::vector<std::vector<int>> children(times.size() + 1);
  for (int node = 0; node < tree.parents_size(); ++node) {
    children[tree.parents(node)].push_back(node);
  }
  struct Edge {
    v1::Neighbour sum;
    int open = 0;  // Its calls on the path being walked.
  };
  std::map<std::string_view, Edge> callers;
  std::map<std::string_view, Edge> callees;
  const auto cross = [&](int node, int direction) {
    const int parent = static_cast<int>(tree.parents(node)) - 1;
    const auto count = [&](Edge& edge) {
      if (direction > 0) edge.sum.set_calls(edge.sum.calls() + tree.calls(node));
      if (edge.open == 0) edge.sum.set_total_ns(edge.sum.total_ns() + times[node]);
      edge.open += direction;
    };
    if (tree.functions(node) == row) {
      count(parent < 0 ? callers[""] : callers[reader.FunctionAt(profile, parent).name()]);
    }
    if (parent >= 0 && tree.functions(parent) == row) {
      count(callees[reader.FunctionAt(profile, node).name()]);
    }
  };
  for (std::vector<int> path = {-1}; !path.empty();) {
    std::vector<int>& unvisited = children[path.back() + 1];
    if (unvisited.empty()) {
      if (path.back() >= 0) cross(path.back(), -1);
      path.pop_back();
    } else {
      cross(path.emplace_back(unvisited.back()), 1);
      unvisited.pop_back();
    }
  }

  const auto list = [](const std::map<std::string_view, Edge>& edges, Neighbours& neighbours) {
    for (const auto& [name, edge] : edges)
      (*neighbours.Add() = edge.sum).set_name(std::string(name));
    std::stable_sort(neighbours.pointer_begin(), neighbours.pointer_end(),
                     [](const auto* a, const auto* b) { return a->total_ns() > b->total_ns(); });
  };
  list(callers, *response.mutable_callers());
  list(callees, *response.mutable_callees());
}

// The part of the range in which some process lived.
absl::StatusOr<Filter> Narrow(Store& store, Filter filter) {
  FRAMETAP_ASSIGN(const std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kAll));
  int64_t first = kEndOfTime;
  int64_t last = 0;
  for (const Agent& agent : agents) {
    first = std::min(first, agent.process.start_unix_ns());
    last = std::max(last, agent.made_unix_ns);
  }
  filter.since_unix_ns = std::max(filter.since_unix_ns, first);
  filter.until_unix_ns = std::min(filter.until_unix_ns, last + 1);
  return filter;
}

int64_t StepNs(const Filter& range, uint32_t max_steps, int64_t least_ns) {
  const auto fits = [&](int64_t ns) {
    return ns >= least_ns && (range.until_unix_ns - 1) / ns - range.since_unix_ns / ns < max_steps;
  };
  for (const int64_t seconds : kStepSeconds) {
    if (fits(seconds * kSecond)) return seconds * kSecond;
  }
  int64_t ns = kStepSeconds.back() * kSecond;
  while (!fits(ns) && ns < kEndOfTime / 2) ns *= 2;
  return ns;
}

absl::Status AddSteps(Store& store, ProfileReader& reader, const Filter& whole, uint64_t id,
                      uint32_t max_steps, v1::GetFunctionResponse& response) {
  FRAMETAP_ASSIGN(const Filter range, Narrow(store, whole));
  if (range.since_unix_ns >= range.until_unix_ns) return absl::OkStatus();
  FRAMETAP_ASSIGN(const Expiry expiry, store.ReadExpiry(range));
  const int64_t step_ns = StepNs(range, max_steps, expiry.slot_ns);
  for (int64_t start = range.since_unix_ns / step_ns * step_ns; start < range.until_unix_ns;
       start += step_ns) {
    Filter part = whole;
    part.since_unix_ns = std::max(start, whole.since_unix_ns);
    part.until_unix_ns = std::min(start + step_ns, whole.until_unix_ns);
    FRAMETAP_ASSIGN(const v1::Profile profile, reader.Sum(part, ProfileParts::kFunctions));
    v1::FunctionStep& step = *response.add_steps();
    step.set_start_unix_ns(start);
    step.set_end_unix_ns(start + step_ns);
    step.set_process_ns(profile.elapsed_ns());
    const Statistics statistics(profile.functions());
    const std::optional<int> row = statistics.RowOf(id);
    *step.mutable_statistics() = row ? statistics.Of(*row) : v1::FunctionStatistics();
    const HistogramRow durations = row ? statistics.DurationsOf(*row) : HistogramRow();
    for (size_t at = 0; at < durations.buckets.size(); ++at) {
      v1::DurationBucket& bucket = *step.add_durations();
      bucket.set_low_ns(BucketStart(durations.buckets[at]));
      bucket.set_high_ns(BucketStart(durations.buckets[at] + 1));
      bucket.set_calls(durations.counts[at]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::GetFunctionResponse> GetFunction(Store& store,
                                                    const v1::GetFunctionRequest& request,
                                                    Interrupt interrupt) {
  if (request.max_steps() > kMostSteps) return absl::InvalidArgumentError("at most 1,000 steps");
  ProfileReader reader(store, interrupt);
  FRAMETAP_ASSIGN(const NamedProfile named,
                  reader.Read(request.selection(), ProfileParts::kFunctionsAndTree));
  FRAMETAP_ASSIGN(const uint64_t id,
                  FindFunction(reader, named.profile.functions(), request.name()));
  const Statistics statistics(named.profile.functions());
  const int row = statistics.RowOf(id).value_or(0);

  v1::GetFunctionResponse response;
  *response.mutable_quality() = named.quality;
  *response.mutable_statistics() = statistics.Of(row);
  *response.mutable_statistics()->mutable_function() = reader[id];
  AddNeighbours(reader, named.profile, row, response);
  FRAMETAP_ASSIGN(const Filter filter, ToFilter(request.selection()));
  const uint32_t max_steps = request.max_steps() == 0 ? kDefaultSteps : request.max_steps();
  FRAMETAP_TRY(AddSteps(store, reader, filter, id, max_steps, response));
  return response;
}

}  // namespace frametap
