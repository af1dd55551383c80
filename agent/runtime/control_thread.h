#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace frametap::runtime {

// The agent's one thread. It is no Python thread, and takes the GIL only for a moment at a time.
// Start and Stop need the GIL, and must not be called at the same time.
class ControlThread {
 public:
  class Work {
   public:
    virtual ~Work() = default;
    // Without the GIL. Returns, perhaps early, whether there is work.
    virtual bool Wait(const std::atomic<bool>& stopping) = 0;
    // With the GIL.
    virtual void Do() = 0;
    // With the GIL, from the thread that calls Stop: makes Wait return.
    virtual void Wake() = 0;
  };

  // Returns 0 or an errno value. `work` must outlive the thread.
  int Start(Work& work);

  // Releases the GIL while it waits. Afterwards the kernel no longer counts the thread.
  void Stop();

  // In a forked child, which has no such thread.
  void Forget() { work_ = nullptr; }

 private:
  static void* Run(void* self);

  Work* work_ = nullptr;
  pthread_t thread_{};
  std::atomic<long> kernel_id_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace frametap::runtime
