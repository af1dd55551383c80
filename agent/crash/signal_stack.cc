#include "agent/crash/signal_stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include <csignal>

namespace frametap::crash {
namespace {

// Ours needs a few KB, but other handlers that ask for such a stack will run on it too. Only the
// pages that are touched take memory.
constexpr size_t kStackBytes = size_t{256} << 10;

void FreeStack(void* memory) {
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  stack.ss_flags = SS_DISABLE;
  if (stack.ss_sp != memory || sigaltstack(&stack, nullptr) == 0) munmap(memory, kStackBytes);
}

}  // namespace

void EnsureSignalStack() {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, FreeStack) == 0;
  stack_t stack{};
  if (!has_key || pthread_getspecific(key) != nullptr || sigaltstack(nullptr, &stack) != 0 ||
      (stack.ss_flags & SS_DISABLE) == 0) {
    return;
  }
  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return;
  stack = {.ss_sp = memory, .ss_flags = 0, .ss_size = kStackBytes};
  if (pthread_setspecific(key, memory) != 0 || sigaltstack(&stack, nullptr) != 0) {
    pthread_setspecific(key, nullptr);
    munmap(memory, kStackBytes);
  }
}

}  // namespace frametap::crash
