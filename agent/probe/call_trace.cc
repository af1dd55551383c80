#include "agent/probe/call_trace.h"

namespace frametap::probe {

CallTrace::CallTrace(Frame root, buffer::FunctionIndex function, bool is_coroutine, int64_t now_ns)
    : root_{root, 0, is_coroutine, false, now_ns},
      rows_{{.function = function, .calls = 1}},
      stack_{root_} {}

uint32_t CallTrace::RowFor(uint32_t parent, buffer::FunctionIndex function) {
  const uint64_t path = uint64_t{parent} << 32 | function;
  if (const auto known = rows_by_path_.find(path); known != rows_by_path_.end())
    return known->second;
  if (parent == kOmitted || rows_.size() == kMaxTraceNodes) return kOmitted;
  rows_.push_back({.parent = parent + 1, .function = function});
  return rows_by_path_[path] = rows_.size() - 1;
}

void CallTrace::EndSuspension(Frame frame, int64_t now_ns) {
  if (const auto suspension = suspended_.extract(frame)) {
    rows_[suspension.mapped().row].awaited_ns += now_ns - suspension.mapped().since_ns;
  }
}

void CallTrace::Open(Frame frame, buffer::FunctionIndex function, Opening opening,
                     bool is_coroutine, int64_t now_ns) {
  const uint32_t row = RowFor(stack_.back().row, function);
  if (opening != Opening::kResume) ++(row != kOmitted ? rows_[row].calls : head_.calls_omitted);
  if (is_coroutine) EndSuspension(frame, now_ns);
  stack_.push_back({frame, row, is_coroutine, opening == Opening::kCCall, now_ns});
}

void CallTrace::ResumeRoot(int64_t now_ns) {
  if (is_cut_short() || !stack_.empty()) return;
  EndSuspension(root_.frame, now_ns);
  root_.since_ns = now_ns;
  stack_.push_back(root_);
}

void CallTrace::Close(Closing closing, int64_t now_ns) {
  const OpenFrame open = stack_.back();
  stack_.pop_back();
  if (open.row == kOmitted) return;
  rows_[open.row].running_ns += now_ns - open.since_ns;
  if (closing == Closing::kError) ++rows_[open.row].errors;
  if (closing == Closing::kYield && open.is_coroutine) suspended_[open.frame] = {open.row, now_ns};
}

void CallTrace::CutShort(int64_t now_ns) {
  while (!stack_.empty()) Close(Closing::kReturn, now_ns);
  while (!suspended_.empty()) EndSuspension(suspended_.begin()->first, now_ns);
  head_.cut_short = 1;
}

std::string CallTrace::Finish(int64_t now_ns) {
  const buffer::TraceHead head{head_.calls_omitted, stack_.empty() ? head_.cut_short : 1};
  CutShort(now_ns);
  return std::string(buffer::BytesOf(head))
      .append(reinterpret_cast<const char*>(rows_.data()), rows_.size() * sizeof rows_[0]);
}

}  // namespace frametap::probe
