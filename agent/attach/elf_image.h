// An ELF object as the loader has left it in another process's memory. Reading it there, and not
// from its file, is what makes a stripped, deleted or upgraded binary no special case.
#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace frametap::attach {

struct Range {
  uint64_t start = 0;
  uint64_t end = 0;

  bool Contains(uint64_t address) const { return start <= address && address < end; }
  uint64_t size() const { return end - start; }
};

// Fills `into` wholly, or returns false.
using MemoryReader = std::function<bool(uint64_t address, void* into, size_t bytes)>;

// Trusts nothing that it reads.
class ElfImage {
 public:
  // Nothing unless a dynamically linked x86-64 object starts at `base`.
  static std::optional<ElfImage> At(uint64_t base, MemoryReader read);

  // Where a function or variable that this object defines and exports lies.
  std::optional<Range> Find(std::string_view name) const;

  bool HasCodeAt(uint64_t address) const;

  // The rest of the last page of its code, which no segment uses. It may be empty.
  Range Padding() const;

 private:
  struct Segment {
    Range range;
    bool is_code;
  };

  bool ReadDynamicSection(Range section);
  std::optional<Range> FindByGnuHash(std::string_view name) const;
  std::optional<Range> FindByScan(std::string_view name) const;
  std::optional<Range> Match(uint32_t index, std::string_view name) const;

  template <typename T>
  bool Read(uint64_t address, T& value) const {
    return read_(address, &value, sizeof value);
  }

  MemoryReader read_;
  std::vector<Segment> segments_;
  uint64_t bias_ = 0;
  uint64_t symbols_ = 0;
  uint64_t strings_ = 0;
  uint64_t gnu_hash_ = 0;
  uint64_t old_hash_ = 0;
};

}  // namespace frametap::attach
