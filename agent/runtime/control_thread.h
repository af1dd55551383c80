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
    // Without the GIL, as the thread's first and last acts.
    virtual void Enter() = 0;
    virtual void Leave() = 0;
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

  // For any thread, around a fork from C. The child of one has the GIL in the state that it was in,
  // and would wait for ever for this thread to take or drop it. So the thread keeps away meanwhile.
  void KeepFromGil();
  void AdmitToGil() { --forks_; }

  // In a forked child, which has no such thread.
  void Forget();

 private:
  static void* Run(void* self);
  void DoWork();

  Work* work_ = nullptr;
  pthread_t thread_{};
  std::atomic<long> kernel_id_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> forks_ = 0;
  std::atomic<bool> at_gil_ = false;
};

}  // namespace frametap::runtime
