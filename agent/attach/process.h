// Another process, as /proc shows it. Nothing here but Write changes or stops it.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/attach/elf_image.h"
#include "proto/host/descriptor.h"

namespace frametap::attach {

// Empty if it cannot be read.
std::string ReadFile(const std::string& path);

// A file of the process or thread `id`.
std::string ProcPath(pid_t id, std::string_view name);

// The `status` file of a process or thread.
class ProcStatus {
 public:
  explicit ProcStatus(pid_t id);

  bool exists() const { return !fields_.empty(); }
  // Empty and 0 for a field that is not there.
  std::string Text(const std::string& name) const;
  uint64_t Number(const std::string& name, int base = 10) const;
  uid_t EffectiveUser() const;

 private:
  std::map<std::string, std::string> fields_;
};

std::vector<pid_t> ChildrenOf(pid_t pid);

struct Mapping {
  Range range;
  bool is_private_code = false;
  uint64_t offset = 0;
  std::string name;
};

class Process {
 public:
  // Refuses, with the remedy, a process that cannot be traced now.
  static absl::StatusOr<Process> Open(pid_t pid);

  pid_t pid() const { return pid_; }
  uid_t user() const { return user_; }

  // As they were when it was opened.
  const std::vector<Mapping>& mappings() const { return mappings_; }
  const Mapping* MappingAt(uint64_t address) const;

  // The main thread comes first.
  std::vector<pid_t> Threads() const;
  bool HasThreadNamed(std::string_view name) const;

  // Whether it is in our namespace of that kind, such as "net".
  bool Shares(std::string_view kind) const;

  // These fail once the process has ended or called exec, even if its pid is used again.
  bool Read(uint64_t address, void* into, size_t bytes) const;
  bool Write(uint64_t address, std::string_view bytes) const;
  // Shorter than `bytes` where the memory ends.
  std::vector<uint64_t> ReadWords(uint64_t address, size_t bytes) const;
  bool HasEnded() const;

 private:
  pid_t pid_ = 0;
  uid_t user_ = 0;
  Descriptor memory_;
  std::vector<Mapping> mappings_;
};

}  // namespace frametap::attach
