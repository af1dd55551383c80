#pragma once

#include "agent/cpython/threads.h"

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "agent/buffer/writer.h"
#include "agent/crash/witness.h"
#include "agent/probe/probes.h"
#include "agent/runtime/control_thread.h"
#include "agent/runtime/scheduler.h"
#include "agent/runtime/uplink_link.h"
#include "proto/model/options.h"

namespace frametap::runtime {

// The process's one agent: it wires the hooks, the buffer, the uplink and the control thread
// together, and takes them through forks and the exit. Everything needs the GIL.
class Agent : private ControlThread::Work {
 public:
  // Never destroyed, since daemon threads outlive static destructors.
  static Agent& Get();

  // Starts, or starts anew if the options differ. Returns why it could not, or nothing.
  std::string Start(Options options, const std::string& uplink_program);
  void Stop();
  // For atexit. It stops, but still reports a crash.
  void Exit();

  // While it runs.
  const Options& options() const { return options_; }
  const std::string& tree() const { return link_->tree(); }

  // For os.register_at_fork. The last returns why the child runs without an agent, or nothing.
  void BeforeFork();
  void AfterForkInParent();
  std::string AfterForkInChild();

 private:
  Agent();

  // Gives the hooks a new buffer, under a new agent id. On failure they keep the old one.
  std::string Connect(uint64_t replaces_agent_id);
  std::string Launch();
  void Halt();
  void FinishWriting();
  void LetGoOfParent();
  static int StartInChildOfC(void* unused);

  void Enter() override;
  void Leave() override;
  bool Wait(const std::atomic<bool>& stopping) override;
  void Do() override;
  void Wake() override;

  // Held across Start, Stop and a fork, which release the GIL.
  std::unique_lock<std::mutex> LockLifecycle();

  std::mutex lifecycle_;
  Options options_;
  std::optional<UplinkLink> link_;  // Set while the agent is meant to run.
  buffer::Identity identity_{};
  std::unique_ptr<buffer::Writer> writer_;
  std::unique_ptr<buffer::Writer> writer_at_exit_;
  bool is_due_in_child_ = false;
  crash::Witness witness_;
  std::optional<Scheduler> scheduler_;
  probe::ProbeSet probes_;
  ControlThread control_;
};

}  // namespace frametap::runtime
