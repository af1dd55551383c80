#include "agent/uplink/crash_builder.h"

#include <algorithm>
#include <deque>
#include <map>

#include "proto/model/function_id.h"
#include "proto/model/values.h"

namespace frametap::uplink {
namespace {

using buffer::MessageType;
using buffer::Take;

constexpr size_t kLastCallsPerThread = 32;

std::optional<ProbeScope> ScopeOf(const Options& options) {
  std::string error;
  return ProbeScope::Compile(options, &error);
}

}  // namespace

CrashBuilder::CrashBuilder(FunctionTable& functions, const Options& options, v1::Crash& crash)
    : functions_(functions), scope_(ScopeOf(options)), crash_(crash) {}

v1::CrashThread* CrashBuilder::ThreadFor(uint64_t id) {
  if (const auto known = threads_.find(id); known != threads_.end()) return known->second;
  if (threads_.size() == buffer::kMaxCrashThreads) return nullptr;
  v1::CrashThread* thread = threads_[id] = crash_.add_threads();
  thread->set_thread_id(id);
  return thread;
}

bool CrashBuilder::AddCaughtStacks(std::string_view messages) {
  return buffer::ForEachMessage(messages, [this](MessageType type, std::string_view body) {
    if (type == MessageType::kCrashThread) return ReadThread(body);
    if (current_ == nullptr) return false;
    if (type == MessageType::kCrashFrame) return ReadFrame(body);
    return type == MessageType::kCrashLocals && ReadLocals(body);
  });
}

bool CrashBuilder::ReadThread(std::string_view body) {
  const auto thread = Take<buffer::CrashThread>(body);
  current_ = thread && !threads_.contains(thread->id) ? ThreadFor(thread->id) : nullptr;
  current_functions_.clear();
  if (current_ == nullptr) return false;
  current_->set_faulted(thread->faulted != 0);
  current_->set_stack_source(v1::STACK_SOURCE_HANDLER);
  return true;
}

bool CrashBuilder::ReadFrame(std::string_view body) {
  auto frame = Take<buffer::CrashFrame>(body);
  if (!frame || current_functions_.size() == kMaxSnapshotStackFrames) return false;
  const size_t name_bytes = frame->definition.name_bytes;
  if (body.size() != name_bytes + frame->definition.file_bytes) return false;
  if (name_bytes != 0) {
    frame->place.function =
        functions_.Add(frame->definition, body.substr(0, name_bytes), body.substr(name_bytes));
  }
  const bool known = functions_.Has(frame->place.function);
  const buffer::Place place = known ? frame->place : buffer::Place{};
  functions_.Describe(place, *current_->add_stack());
  current_functions_.push_back(place.function);
  return known;
}

bool CrashBuilder::ReadLocals(std::string_view body) {
  const auto depth = Take<uint64_t>(body);
  if (!depth || *depth >= current_functions_.size() || !Validate(body)) return false;
  const FunctionIndex function = current_functions_[*depth];
  if (functions_.id(function) != kOtherFunctionId && scope_ &&
      scope_->Refusal(functions_.name(function)).empty()) {
    current_->mutable_stack(static_cast<int>(*depth))->mutable_locals()->assign(body);
  }
  return true;
}

void CrashBuilder::AddRecordedStack(uint64_t thread_id,
                                    std::span<const FunctionIndex> outermost_first) {
  v1::CrashThread* thread = ThreadFor(thread_id);
  if (thread == nullptr || !thread->stack().empty()) return;
  thread->set_stack_source(v1::STACK_SOURCE_RECORDING);
  const auto shown =
      outermost_first.last(std::min(outermost_first.size(), kMaxSnapshotStackFrames - 1));
  for (auto function = shown.rbegin(); function != shown.rend(); ++function) {
    thread->add_stack()->set_function_id(functions_.id(*function));
  }
  if (shown.size() < outermost_first.size()) thread->add_stack()->set_function_id(kOtherFunctionId);
}

void CrashBuilder::AddLastCalls(const buffer::Reader& reader, const TickScale& scale,
                                uint64_t end_ticks) {
  std::map<uint64_t, std::deque<v1::LastCall>> calls_by_thread;
  reader.ForEachLatestRecord([&](uint64_t thread_id, uint64_t head, uint64_t ticks) {
    const FunctionIndex function = buffer::OperandOf(head);
    const buffer::Kind kind = buffer::KindOf(head);
    if ((kind != buffer::Kind::kCall && kind != buffer::Kind::kResume) ||
        !functions_.Has(function)) {
      return;
    }
    std::deque<v1::LastCall>& calls = calls_by_thread[thread_id];
    if (calls.size() == kLastCallsPerThread) calls.pop_back();
    v1::LastCall& call = calls.emplace_front();
    call.set_function_id(functions_.id(function));
    call.set_age_ns(scale.Ns(end_ticks - std::min(ticks, end_ticks)));
  });
  for (const auto& [thread_id, calls] : calls_by_thread) {
    v1::CrashThread* thread = ThreadFor(thread_id);
    if (thread != nullptr) thread->mutable_last_calls()->Add(calls.begin(), calls.end());
  }
}

}  // namespace frametap::uplink
