#include "client/cli/stop_request.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace frametap::cli {
namespace {

std::atomic<bool> has_come = false;
sem_t wake;  // A signal handler may post to it.

void HandleWith(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

void OnSignal(int /*signal*/) {
  HandleWith(SIG_DFL);
  has_come = true;
  sem_post(&wake);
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

bool StopRequest::HasCome() { return has_come; }

void StopRequest::Then(std::function<void()> action) {
  waiter_ = std::jthread([action = std::move(action)] {
    while (sem_wait(&wake) != 0) {
    }
    if (has_come) action();
  });
}

}  // namespace frametap::cli
