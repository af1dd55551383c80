#include "client/cli/stop_request.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <utility>

namespace frametap::cli {
namespace {

// timeout(1) signals its child and then its group, which is one request.
constexpr int64_t kEchoMs = 200;

std::atomic<int64_t> came_ms = 0;
sem_t wake;  // A signal handler may post to it.

void HandleWith(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

void OnSignal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (int64_t first_ms = 0; came_ms.compare_exchange_strong(first_ms, now_ms)) {
    sem_post(&wake);
  } else if (now_ms - first_ms > kEchoMs) {
    HandleWith(SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

StopRequest::StopRequest() {
  sem_init(&wake, 0, 0);
  HandleWith(OnSignal);
}

StopRequest::~StopRequest() {
  HandleWith(SIG_DFL);
  sem_post(&wake);
}

bool StopRequest::HasCome() { return came_ms != 0; }

void StopRequest::Then(std::function<void()> action) {
  waiter_ = std::jthread([action = std::move(action)] {
    while (sem_wait(&wake) != 0) {
    }
    if (HasCome()) action();
  });
}

}  // namespace frametap::cli
