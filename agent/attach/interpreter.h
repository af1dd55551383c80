#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/attach/elf_image.h"
#include "agent/attach/process.h"
#include "agent/attach/stub.h"

namespace frametap::attach {

// The CPython in a process. It reads from the Process, which must outlive it and not move.
struct Interpreter {
  // Only reads. NotFound if there is no CPython; another error for one that cannot take the stub.
  static absl::StatusOr<Interpreter> In(const Process& process);

  // Whether a thread whose next instruction is there is in Python's code, and in no allocator.
  bool IsOwnCode(uint64_t address) const;

  std::string abi;  // As in frametap/_native: "3.12", "3.14t".
  ElfImage python;
  ElfImage libc;
  // Set if an allocator is linked into the same object, whose other code then proves nothing.
  std::optional<Range> evaluation_loop;
  bool is_uwsgi_without_threads = false;
  StubFunctions functions{};
  uint64_t stub_address = 0;
};

}  // namespace frametap::attach
