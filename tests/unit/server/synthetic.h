// Made-up data for tests and benchmarks of the collector.
#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "frametap/v1/ingest.pb.h"
#include "proto/model/function_id.h"
#include "proto/model/histogram.h"
#include "proto/model/value_writer.h"
#include "proto/wire/profile_codec.h"
#include "proto/wire/trace_codec.h"

namespace frametap::synthetic {

inline constexpr int64_t kSecond = 1'000'000'000;

inline v1::Function Function(const std::string& name, uint32_t line = 1) {
  v1::Function function;
  function.set_name(name);
  function.set_file("shop.py");
  function.set_first_line(line);
  function.set_kind(v1::FUNCTION_KIND_PLAIN);
  function.set_id(FunctionId(name, function.file(), line, function.kind()));
  return function;
}

inline v1::ConnectRequest Request(uint64_t agent_id, uint64_t sequence) {
  v1::ConnectRequest request;
  v1::Batch& batch = *request.mutable_batch();
  batch.set_sequence(sequence);
  batch.set_made_unix_ns(absl::GetCurrentTimeNanos());
  v1::Process& process = *batch.mutable_process();
  process.set_agent_id(agent_id);
  process.set_service("shop");
  process.set_host("web");
  process.set_pid(static_cast<uint32_t>(agent_id));
  process.set_python("3.13.1");
  process.set_calls("all");
  process.set_start_unix_ns(kSecond);
  return request;
}

// A node of a call tree. `parent` is as in v1::CallTree.
struct Node {
  uint32_t parent;
  v1::Function function;
  uint64_t calls;
  uint64_t self_ns;
};

// Adds a window of one second, and defines its functions. A function's total is its self time.
inline v1::Profile AddWindow(v1::ConnectRequest& request, int64_t end_ns,
                             const std::vector<Node>& nodes) {
  v1::ProfileWindow& window = *request.mutable_batch()->add_windows();
  window.set_start_unix_ns(end_ns - kSecond);
  window.set_end_unix_ns(end_ns);
  v1::Profile profile;
  profile.set_elapsed_ns(kSecond);
  profile.set_recorded_ns(kSecond);

  std::map<uint64_t, std::vector<const Node*>> by_function;
  for (const Node& node : nodes) by_function[node.function.id()].push_back(&node);
  v1::FunctionTable& table = *profile.mutable_functions();
  for (const auto& [id, own] : by_function) {
    *request.add_functions() = own.front()->function;
    uint64_t calls = 0;
    uint64_t self_ns = 0;
    std::map<uint32_t, uint64_t> durations;
    for (const Node* node : own) {
      calls += node->calls;
      self_ns += node->self_ns;
      durations[BucketOf(node->self_ns / node->calls)] += node->calls;
    }
    table.add_ids(id);
    table.add_calls(calls);
    table.add_recorded_calls(calls);
    table.add_errors(0);
    table.add_total_ns(self_ns);
    table.add_self_ns(self_ns);
    table.add_awaited_ns(0);
    table.mutable_durations()->add_sizes(durations.size());
    for (const auto& [bucket, count] : durations) {
      table.mutable_durations()->add_buckets(bucket);
      table.mutable_durations()->add_counts(count);
    }
  }
  v1::CallTree& tree = *profile.mutable_tree();
  for (const Node& node : nodes) {
    tree.add_parents(node.parent);
    tree.add_functions(
        std::lower_bound(table.ids().begin(), table.ids().end(), node.function.id()) -
        table.ids().begin());
    tree.add_calls(node.calls);
    tree.add_self_ns(node.self_ns);
  }
  *window.mutable_profile() = EncodeProfile(profile);
  return profile;
}

inline std::vector<Node> RandomTree(std::mt19937_64& random, uint32_t size, uint32_t functions) {
  std::vector<Node> nodes;
  for (uint32_t index = 0; index < size; ++index) {
    nodes.push_back({static_cast<uint32_t>(random() % (index + 1)),
                     Function("shop.handlers.f" + std::to_string(random() % functions)),
                     1 + random() % 50, random() % 1'000'000});
  }
  return nodes;
}

// A list of values, which `write(ValueWriter&)` fills.
inline std::string Encode(auto write, size_t room = 400) {
  std::string bytes(room, '\0');
  ValueWriter writer(std::as_writable_bytes(std::span(bytes)));
  const auto list = writer.OpenList();
  write(writer);
  if (list) writer.Close(list, 1);
  return bytes.substr(0, writer.size());
}

// Names with one number are ints, and the others lists.
inline std::string Numbers(const std::map<std::string, std::vector<int64_t>>& locals) {
  return Encode([&locals](ValueWriter& writer) {
    for (const auto& [name, numbers] : locals) {
      if (numbers.size() == 1) {
        writer.Integer({StepView::Attr(name), ValueKind::kInt}, numbers[0]);
        continue;
      }
      const auto list = writer.Open({StepView::Attr(name), ValueKind::kList});
      int64_t index = 0;
      for (const int64_t number : numbers) {
        writer.Integer({StepView::Index(index++), ValueKind::kInt}, number);
      }
      if (list) writer.Close(list, numbers.size());
    }
  });
}

// Adds a call with the locals `order = {'qty': quantity, 'note': note, 'card': <redacted>,
// 'items': <cut>}`, which returned True.
inline v1::Snapshot& AddSnapshot(v1::ConnectRequest& request, const std::string& name,
                                 int64_t end_ns, int64_t quantity, const std::string& note = "") {
  v1::Snapshot& snapshot = *request.mutable_batch()->add_snapshots();
  snapshot.set_function_id((*request.add_functions() = Function(name)).id());
  snapshot.set_line(7);
  snapshot.set_start_unix_ns(end_ns - 1000);
  snapshot.set_duration_ns(1000);
  snapshot.set_outcome(v1::OUTCOME_RETURNED);
  snapshot.set_locals(Encode(
      [&](ValueWriter& writer) {
        const auto order = writer.Open({StepView::Attr("order"), ValueKind::kDict});
        writer.Integer({StepView::Key("qty"), ValueKind::kInt}, quantity);
        writer.Text({StepView::Key("note"), ValueKind::kStr}, note, note.size());
        writer.Empty({.step = StepView::Key("card"), .type = "str", .redaction = Redaction::kName});
        const auto items = writer.Open({StepView::Key("items"), ValueKind::kList});
        if (items) writer.Close(items, 3, Omission::kDepth);
        if (order) writer.Close(order, 4);
      },
      note.size() + 400));
  snapshot.set_result(Encode([](ValueWriter& writer) {
    writer.Integer({StepView::Attr("@return"), ValueKind::kBool}, 1);
  }));
  return snapshot;
}

// Adds a block with one event every 100 ns. In `script`, a lower-case letter calls the function of
// that name, an upper-case one enters it, and `)` returns.
inline v1::TraceBlock& AddTraceBlock(v1::ConnectRequest& request, uint64_t recording_id,
                                     int64_t unix_ns, const std::string& script) {
  TraceBlockWriter writer;
  for (const char event : script) {
    if (event == ')') {
      writer.Add(v1::EVENT_KIND_RETURN, unix_ns);
    } else {
      const auto letter = static_cast<char>(event | ' ');
      writer.AddOpen(event == letter ? v1::EVENT_KIND_CALL : v1::EVENT_KIND_ENTER, letter,
                     (*request.add_functions() = Function({letter})).id(), unix_ns);
    }
    unix_ns += 100;
  }
  v1::TraceBlock& block = *request.mutable_batch()->add_trace_blocks();
  writer.Finish(&block);
  block.set_recording_id(recording_id);
  block.set_thread_id(1);
  return block;
}

// Adds a report of one second, all of it observed.
inline v1::ErrorReport& AddErrorReport(v1::ConnectRequest& request, int64_t end_ns) {
  v1::ErrorReport& report = *request.mutable_batch()->add_error_reports();
  report.set_start_unix_ns(end_ns - kSecond);
  report.set_end_unix_ns(end_ns);
  report.set_observed_ns(kSecond);
  return report;
}

// Counts exceptions from line 7 of shop.pay, which line 30 of `catcher` caught, if one is named.
inline void AddErrors(v1::ConnectRequest& request, const std::string& type, uint64_t count,
                      const std::string& catcher = "") {
  v1::ErrorCount& error = *request.mutable_batch()->mutable_error_reports()->rbegin()->add_counts();
  error.set_type(type);
  error.set_count(count);
  error.mutable_origin()->set_function_id((*request.add_functions() = Function("shop.pay")).id());
  error.mutable_origin()->set_line(7);
  if (catcher.empty()) return;
  error.mutable_catch_site()->set_function_id((*request.add_functions() = Function(catcher)).id());
  error.mutable_catch_site()->set_line(30);
}

inline void AddGap(v1::ConnectRequest& request, v1::GapReason reason, uint64_t count) {
  v1::Gap& gap = *request.mutable_batch()->add_gaps();
  gap.set_reason(reason);
  gap.set_start_unix_ns(request.batch().made_unix_ns());
  gap.set_end_unix_ns(request.batch().made_unix_ns());
  gap.set_count(count);
}

// A valid request with every kind of data.
inline v1::ConnectRequest FullRequest(uint64_t agent_id, uint64_t sequence) {
  v1::ConnectRequest request = Request(agent_id, sequence);
  const int64_t now = request.batch().made_unix_ns();
  AddWindow(request, now,
            {{0, Function("shop.main"), 1, 1000}, {1, Function("shop.checkout"), 5, 9'000'000}});
  AddSnapshot(request, "shop.checkout", now, 2);
  AddTraceBlock(request, 9, now, "ab))");
  AddGap(request, v1::GAP_REASON_RATE_LIMIT, 3);
  return request;
}

}  // namespace frametap::synthetic
