// ThreadSanitizer knows memory by its address, so it would see nothing pass between a writer's and
// a reader's mapping of one buffer. In this program they get the same mapping.
#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <vector>

namespace {

struct Shared {
  ino_t file;
  void* start;
  int users;
};

std::mutex mutex;
std::vector<Shared> mappings;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the toolchain's names.
extern "C" {

void* __real_mmap(void* hint, size_t bytes, int access, int flags, int file, off_t offset);
int __real_munmap(void* start, size_t bytes);

void* __wrap_mmap(void* hint, size_t bytes, int access, int flags, int file, off_t offset) {
  struct stat status{};
  if (fstat(file, &status) != 0) return __real_mmap(hint, bytes, access, flags, file, offset);
  const std::scoped_lock lock(mutex);
  auto found = std::ranges::find(mappings, status.st_ino, &Shared::file);
  if (found == mappings.end()) {
    found = mappings.insert(
        found, {status.st_ino, __real_mmap(hint, bytes, access, flags, file, offset), 0});
  }
  ++found->users;
  return found->start;
}

int __wrap_munmap(void* start, size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (const auto found = std::ranges::find(mappings, start, &Shared::start);
      found != mappings.end()) {
    if (--found->users > 0) return 0;
    mappings.erase(found);
  }
  return __real_munmap(start, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
