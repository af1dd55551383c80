#include "agent/runtime/agent.h"

#include <system_error>

#include "agent/buffer/clock.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/call_monitor.h"
#include "agent/hook/evaluator_chain.h"
#include "agent/hook/recorder.h"
#include "agent/runtime/service_name.h"

namespace frametap::runtime {
namespace {

// Whether this thread took the lifecycle lock for a fork that is under way.
constinit thread_local bool forking = false;

void DescribePython(buffer::Identity& identity) {
  const std::string_view version = Py_GetVersion();
  const std::string text =
      std::string(version.substr(0, version.find(' '))) + (cpython::kFreeThreaded ? "t" : "");
  text.copy(identity.python.data(), identity.python.size() - 1);
}

}  // namespace

Agent& Agent::Get() {
  static auto* const agent = new Agent;
  return *agent;
}

Agent::Agent() {
  DescribePython(identity_);
  // This runs for every fork, also one from C that skips Python's own handlers.
  pthread_atfork([] { Get().control_.KeepFromGil(); }, [] { Get().control_.AdmitToGil(); },
                 [] { Get().LetGoOfParent(); });
}

std::unique_lock<std::mutex> Agent::LockLifecycle() {
  std::unique_lock lock(lifecycle_, std::try_to_lock);
  if (!lock) {
    PyThreadState* saved = PyEval_SaveThread();
    lock.lock();
    PyEval_RestoreThread(saved);
  }
  return lock;
}

std::string Agent::Start(Options options, const std::string& uplink_program) {
  if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
    return "only the main interpreter can run the agent";
  }
  const auto lock = LockLifecycle();
  if (options.service.empty()) options.service = link_ ? options_.service : DefaultServiceName();
  if (writer_ != nullptr && options == options_) return {};
  if (!hook::PrepareFunctions()) return "other tools have taken every slot on code objects";
  Halt();
  options_ = std::move(options);
  link_.emplace(uplink_program, options_);
  return Launch();
}

void Agent::Stop() {
  const auto lock = LockLifecycle();
  Halt();
}

void Agent::Exit() {
  const auto lock = LockLifecycle();
  if (writer_ == nullptr) return Halt();
  writer_->header().ending.farewell = buffer::Farewell::kShutDown;
  FinishWriting();
  writer_at_exit_ = std::move(writer_);
  writer_at_exit_->WaitForDelivery();
}

std::string Agent::Launch() {
  is_due_in_child_ = false;
  identity_.pid = getpid();
  identity_.start_unix_ns = buffer::ReadClockNs(CLOCK_REALTIME);
  std::string error = probes_.Start(options_);
  if (error.empty()) error = Connect(0);
  if (error.empty()) {
    const int failure = control_.Start(*this);
    if (failure != 0) error = "cannot start a thread: " + std::generic_category().message(failure);
  }
  if (!error.empty()) Halt();
  return error;
}

std::string Agent::Connect(uint64_t replaces_agent_id) {
  buffer::Identity identity = identity_;
  identity.agent_id = RandomId();
  identity.replaces_agent_id = replaces_agent_id;
  identity.start_ticks = buffer::Ticks();
  std::string error;
  std::unique_ptr<buffer::Writer> writer = link_->Connect(identity, &error);
  if (writer == nullptr) return error;
  identity_ = identity;
  {
    const cpython::OtherThreadsHeld held;
    hook::ReplaceOutput(writer.get());
    writer_.swap(writer);
  }
  witness_.Watch(options_, *writer_);
  if (writer != nullptr) writer->Finish();
  probes_.ForgetCallsInFlight();
  scheduler_.emplace(options_, identity.start_ticks, identity.agent_id, probes_.paused());
  probes_.Step();
  return {};
}

void Agent::Halt() {
  FinishWriting();
  witness_.Stop();
  writer_.reset();
  writer_at_exit_.reset();
}

void Agent::FinishWriting() {
  is_due_in_child_ = false;
  control_.Stop();
  probes_.Stop();
  if (writer_ != nullptr) {
    scheduler_->Finish();
    const cpython::OtherThreadsHeld held;
    hook::ReplaceOutput(nullptr);
    writer_->Finish();
  }
  hook::RemoveCallHook();
  hook::ReleaseCallMonitor();
  link_.reset();
}

// From 3.12 os.fork() warns if the process has a second thread, so ours steps out.
void Agent::BeforeFork() {
  if (forking) return;
  LockLifecycle().release();
  forking = true;
  control_.Stop();
}

void Agent::AfterForkInParent() {
  if (!std::exchange(forking, false)) return;
  const std::scoped_lock lock(std::adopt_lock, lifecycle_);
  if (writer_ != nullptr && control_.Start(*this) != 0) Halt();
}

void Agent::LetGoOfParent() {
  std::construct_at(&lifecycle_);
  is_due_in_child_ = link_.has_value();
  if (!std::exchange(forking, false) && is_due_in_child_) {
    // Most such children call exec at once. One that goes on to run Python gets an agent then.
    cpython::UnlinkFramesOfOtherThreads();
    Py_AddPendingCall(StartInChildOfC, nullptr);
  }
  control_.Forget();
  crash::Witness::LetGoOfParent();
  hook::ReplaceOutput(nullptr);
  hook::ResetEvaluatorChainAfterFork();
  writer_.reset();
  writer_at_exit_.reset();
}

int Agent::StartInChildOfC(void* /*unused*/) try {
  Get().AfterForkInChild();
  return 0;
} catch (const std::bad_alloc&) {
  return 0;
}

std::string Agent::AfterForkInChild() {
  if (!std::exchange(is_due_in_child_, false)) return {};
  const auto lock = LockLifecycle();
  probes_.ResetAfterFork();
  return Launch();
}

void Agent::Enter() { writer_->header().ending.lifeline.Hold(); }

void Agent::Leave() { writer_->header().ending.lifeline.Release(); }

bool Agent::Wait(const std::atomic<bool>& stopping) {
  buffer::Bell& bell = writer_->header().writer_bell;
  const uint32_t rings = bell.rings();
  const auto left_ns = [this] {
    const int64_t due_ns =
        writer_->HasMail() ? 0 : std::min(scheduler_->due_ns(), probes_.due_ns());
    return due_ns - buffer::ReadClockNs(CLOCK_MONOTONIC);
  };
  if (!stopping) bell.Wait(rings, left_ns());
  return !stopping && left_ns() <= 0;
}

void Agent::Do() {
  if (link_->HasDied(writer_->header()) && Connect(identity_.agent_id).empty()) return Enter();
  witness_.Tend();
  if (const std::optional<std::string> mail = writer_->TakeMail()) {
    if (const std::optional<probe::Order> order = probe::Order::Read(*mail)) probes_.Obey(*order);
  }
  scheduler_->Step(probes_.paused(), probes_.TakeErrorCost());
  probes_.Step();
}

void Agent::Wake() { writer_->header().writer_bell.Ring(); }

}  // namespace frametap::runtime
