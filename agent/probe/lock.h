#pragma once

#include "agent/cpython/threads.h"

#include <mutex>
#include <new>

namespace frametap::probe {

// Everything in this folder needs the GIL, and unless its header says otherwise, this lock.
inline constinit cpython::Mutex mutex;

// For a hook, which must never throw into the interpreter. With no memory it gives `Result()`.
template <typename Work>
[[gnu::always_inline]] inline auto Locked(Work work) -> decltype(work()) {
  try {
    const std::scoped_lock lock(mutex);
    return work();
  } catch (const std::bad_alloc&) {
    return decltype(work())();
  }
}

}  // namespace frametap::probe
