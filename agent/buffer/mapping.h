#pragma once

#include <sys/mman.h>

#include "agent/buffer/layout.h"

namespace frametap::buffer {

constexpr size_t MappedBytes(uint32_t chunks) { return sizeof(Layout) + chunks * kChunkBytes; }

// Owns one process's view of the shared memory.
class Mapping {
 public:
  // Check valid(); if not, errno says why.
  Mapping(int descriptor, uint32_t chunks)
      : start_(
            mmap(nullptr, MappedBytes(chunks), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)),
        chunks_(chunks) {
    // A core dump would otherwise allocate and write every untouched page.
    if (valid()) madvise(start_, MappedBytes(chunks_), MADV_DONTDUMP);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (valid()) munmap(start_, MappedBytes(chunks_));
  }

  bool valid() const { return start_ != MAP_FAILED; }
  uint32_t chunks() const { return chunks_; }
  Layout& layout() const { return *static_cast<Layout*>(start_); }
  Header& header() const { return layout().header; }
  Chunk& chunk(uint32_t index) const { return reinterpret_cast<Chunk*>(&layout() + 1)[index]; }

 private:
  void* start_;
  uint32_t chunks_;
};

}  // namespace frametap::buffer
