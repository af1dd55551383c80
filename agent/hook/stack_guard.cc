#include "agent/hook/stack_guard.h"

#include <pthread.h>

#include <algorithm>

namespace frametap::hook {
namespace {

// An unlimited stack reports the distance to the next mapping.
constexpr size_t kLargestStackBytes = size_t{64} << 20;
constexpr size_t kSmallStackBytes = size_t{128} << 10;
// Thread-local storage and the thread's start-up lie at the top.
constexpr size_t kPreambleBytes = size_t{8} << 10;

StackRange MeasureStack(const PyThreadState* thread) {
  // For the main thread glibc reads /proc; without it, take a small stack that starts here.
  auto top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + kPreambleBytes;
  size_t bytes = kSmallStackBytes;
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* bottom = nullptr;
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);
    top = reinterpret_cast<uintptr_t>(bottom) + bytes;
  }
  return {top, kPreambleBytes +
                   cpython::HookableStackBytes(thread, std::min(bytes, kLargestStackBytes))};
}

}  // namespace

bool IsPastStackGuard(const PyThreadState* thread) {
  if (IsOnHookableStack()) return false;
  static constinit thread_local StackRange own{};
  if (own.top == 0) own = MeasureStack(thread);
  hookable_stack = own;
  return !IsOnHookableStack();
}

}  // namespace frametap::hook
