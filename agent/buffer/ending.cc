#include "agent/buffer/ending.h"

namespace frametap::buffer {

void Lifeline::Hold() {
  // The kernel follows this list, so it is kept out of the shared memory.
  static robust_list_head head;
  static robust_list entry;
  head.list.next = &entry;
  entry.next = &head.list;
  head.futex_offset = reinterpret_cast<intptr_t>(&word_) - reinterpret_cast<intptr_t>(&entry);
  word_ = static_cast<uint32_t>(syscall(SYS_gettid)) | FUTEX_WAITERS;
  syscall(SYS_set_robust_list, &head, sizeof head);
}

void Lifeline::Cut() {
  word_ = FUTEX_OWNER_DIED;
  syscall(SYS_futex, &word_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

bool Lifeline::WaitUntilCut(int64_t timeout_ns) {
  const uint32_t seen = word_;
  if ((seen & FUTEX_OWNER_DIED) == 0) WaitOnWord(word_, seen, timeout_ns);
  return (word_ & FUTEX_OWNER_DIED) != 0;
}

}  // namespace frametap::buffer
