// Has a process run one function of frametap/_attach.py, and brings back the answer.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/attach/interpreter.h"
#include "agent/attach/process.h"
#include "proto/host/descriptor.h"

namespace frametap::attach {

// An abstract socket that the process can connect to, whatever its network namespace.
struct GuestSocket {
  static absl::StatusOr<GuestSocket> For(const Process& process);

  std::string name;
  Descriptor listener;
};

// Runs `script`, and then its `serve` with `cargo` and `arguments`. Those are Python source, and
// may use `empty_file`, the descriptor of a memfd. The answer comes from the process, so trust it
// no more than that.
absl::StatusOr<std::string> RunErrand(const Process& process, const Interpreter& interpreter,
                                      std::string_view script, std::string_view arguments,
                                      std::string_view cargo);

}  // namespace frametap::attach
