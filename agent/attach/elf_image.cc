#include "agent/attach/elf_image.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

namespace frametap::attach {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint32_t kMostHeaders = 64;
constexpr uint32_t kMostDynamicEntries = 1024;
constexpr uint32_t kLongestChain = 1024;
constexpr uint32_t kMostScannedSymbols = 1U << 16;

uint32_t GnuHash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<uint8_t>(c);
  return hash;
}

}  // namespace

std::optional<ElfImage> ElfImage::At(uint64_t base, MemoryReader read) {
  ElfImage image;
  image.read_ = std::move(read);
  Elf64_Ehdr file{};
  if (!image.Read(base, file) || std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
      file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_machine != EM_X86_64 ||
      file.e_phnum > kMostHeaders) {
    return std::nullopt;
  }
  Range dynamic;
  for (uint32_t index = 0; index < file.e_phnum; ++index) {
    Elf64_Phdr header{};
    if (!image.Read(base + file.e_phoff + index * sizeof header, header)) return std::nullopt;
    if (header.p_type == PT_DYNAMIC) dynamic = {header.p_vaddr, header.p_vaddr + header.p_memsz};
    if (header.p_type != PT_LOAD) continue;
    if (image.segments_.empty()) image.bias_ = base - (header.p_vaddr - header.p_offset);
    const uint64_t start = image.bias_ + header.p_vaddr;
    image.segments_.push_back({{start, start + header.p_memsz}, (header.p_flags & PF_X) != 0});
  }
  if (!image.ReadDynamicSection({image.bias_ + dynamic.start, image.bias_ + dynamic.end})) {
    return std::nullopt;
  }
  return image;
}

bool ElfImage::ReadDynamicSection(Range section) {
  const uint64_t count =
      std::min<uint64_t>(section.size() / sizeof(Elf64_Dyn), kMostDynamicEntries);
  Elf64_Dyn entry{};
  for (uint64_t index = 0; index < count; ++index) {
    if (!Read(section.start + index * sizeof entry, entry) || entry.d_tag == DT_NULL) break;
    // glibc's loader has added the bias to these, unless the section is read-only. musl's has not.
    const uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < bias_ ? bias_ : 0);
    if (entry.d_tag == DT_SYMTAB) symbols_ = address;
    if (entry.d_tag == DT_STRTAB) strings_ = address;
    if (entry.d_tag == DT_GNU_HASH) gnu_hash_ = address;
    if (entry.d_tag == DT_HASH) old_hash_ = address;
  }
  return symbols_ != 0 && strings_ != 0 && (gnu_hash_ != 0 || old_hash_ != 0);
}

std::optional<Range> ElfImage::Find(std::string_view name) const {
  return gnu_hash_ != 0 ? FindByGnuHash(name) : FindByScan(name);
}

std::optional<Range> ElfImage::FindByGnuHash(std::string_view name) const {
  struct {
    uint32_t buckets, first_symbol, bloom_words, bloom_shift;
  } table{};
  if (!Read(gnu_hash_, table) || table.buckets == 0) return std::nullopt;
  const uint64_t buckets = gnu_hash_ + sizeof table + uint64_t{8} * table.bloom_words;
  const uint64_t chains = buckets + uint64_t{4} * table.buckets;
  uint32_t index = 0;
  if (!Read(buckets + uint64_t{4} * (GnuHash(name) % table.buckets), index) ||
      index < table.first_symbol) {
    return std::nullopt;
  }
  for (uint32_t step = 0; step < kLongestChain; ++step, ++index) {
    if (const std::optional<Range> found = Match(index, name)) return found;
    uint32_t hash = 0;
    if (!Read(chains + uint64_t{4} * (index - table.first_symbol), hash) || hash % 2 != 0) break;
  }
  return std::nullopt;
}

std::optional<Range> ElfImage::FindByScan(std::string_view name) const {
  uint32_t count = 0;  // The old table's second word.
  if (!Read(old_hash_ + sizeof count, count)) return std::nullopt;
  for (uint32_t index = 0; index < std::min(count, kMostScannedSymbols); ++index) {
    if (const std::optional<Range> found = Match(index, name)) return found;
  }
  return std::nullopt;
}

std::optional<Range> ElfImage::Match(uint32_t index, std::string_view name) const {
  Elf64_Sym symbol{};
  if (!Read(symbols_ + index * sizeof symbol, symbol) || symbol.st_shndx == SHN_UNDEF) {
    return std::nullopt;
  }
  const int type = ELF64_ST_TYPE(symbol.st_info);
  std::string text(name.size() + 1, '\0');
  if ((type != STT_FUNC && type != STT_OBJECT) ||
      !read_(strings_ + symbol.st_name, text.data(), text.size()) || text.back() != '\0' ||
      !text.starts_with(name)) {
    return std::nullopt;
  }
  return Range{bias_ + symbol.st_value, bias_ + symbol.st_value + symbol.st_size};
}

bool ElfImage::HasCodeAt(uint64_t address) const {
  return std::ranges::any_of(segments_, [address](const Segment& segment) {
    return segment.is_code && segment.range.Contains(address);
  });
}

Range ElfImage::Padding() const {
  const auto code = std::ranges::find_if(segments_, &Segment::is_code);
  if (code == segments_.end()) return {};
  const Range rest{code->range.end, (code->range.end + kPageBytes - 1) / kPageBytes * kPageBytes};
  const bool used = std::ranges::any_of(segments_, [rest](const Segment& segment) {
    return segment.range.start < rest.end && segment.range.end > rest.start;
  });
  return used || rest.end < rest.start ? Range{} : rest;
}

}  // namespace frametap::attach
