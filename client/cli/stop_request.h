#pragma once

#include <functional>
#include <thread>

namespace frametap::cli {

// While one lives, the first SIGINT or SIGTERM does not end the process. A later one does.
// There is one at a time.
class StopRequest {
 public:
  StopRequest();
  ~StopRequest();

  static bool HasCome();
  // Runs `action` on another thread when it comes, or at once if it has. Call this at most once.
  void Then(std::function<void()> action);

 private:
  std::jthread waiter_;
};

}  // namespace frametap::cli
