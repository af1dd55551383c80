// The input is a process's memory, and then a seccomp filter.
#include <cstring>
#include <vector>

#include "agent/attach/elf_image.h"
#include "agent/attach/seccomp.h"

namespace frametap::attach {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint64_t kBase = 0x1000;
  const auto read = [&](uint64_t address, void* into, size_t bytes) {
    if (address - kBase >= size || bytes > size - (address - kBase)) return false;
    std::memcpy(into, data + (address - kBase), bytes);
    return true;
  };
  if (const std::optional<ElfImage> image = ElfImage::At(kBase, read)) {
    image->HasCodeAt(image->Find("f").value_or(Range{}).start);
    if (image->Padding().size() >= 4096) __builtin_trap();
  }
#ifdef __x86_64__
  std::vector<sock_filter> filter(size / sizeof(sock_filter));
  if (!filter.empty()) std::memcpy(filter.data(), data, filter.size() * sizeof(sock_filter));
  MayPunish(filter, 0);
#endif
  return 0;
}

}  // namespace frametap::attach
