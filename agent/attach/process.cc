#include "agent/attach/process.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace frametap::attach {
namespace {

namespace fs = std::filesystem;

std::vector<pid_t> NumbersIn(const std::string& folder) {
  std::vector<pid_t> numbers;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (pid_t id = 0; absl::SimpleAtoi(entry->path().filename().string(), &id)) {
      numbers.push_back(id);
    }
  }
  return numbers;
}

std::vector<Mapping> ReadMappings(pid_t pid) {
  std::vector<Mapping> mappings;
  std::ifstream file(ProcPath(pid, "maps"));
  for (std::string line; std::getline(file, line);) {
    Mapping& mapping = mappings.emplace_back();
    std::string access;
    std::string skipped;
    char dash = 0;
    std::istringstream fields(line);
    fields >> std::hex >> mapping.range.start >> dash >> mapping.range.end >> access >>
        mapping.offset >> skipped >> skipped >> std::ws;
    std::getline(fields, mapping.name);
    mapping.is_private_code = access == "r-xp";
  }
  return mappings;
}

std::string WhyNotAllowed(uid_t user) {
  const std::string yama = ReadFile("/proc/sys/kernel/yama/ptrace_scope");
  if (yama.starts_with('3')) {
    return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot. Start the service "
           "with `frametap run`";
  }
  if (geteuid() == 0) {
    return "root has no right to trace it here. In a container, add CAP_SYS_PTRACE (`docker run "
           "--cap-add SYS_PTRACE`) or attach from the host; otherwise see the security module's "
           "log";
  }
  if (user != geteuid()) {
    return absl::StrCat("it belongs to another user (uid ", user, "). Run this with sudo");
  }
  if (yama.starts_with('1') || yama.starts_with('2')) {
    return "Yama lets only root trace it. Run this with sudo, or set kernel.yama.ptrace_scope to 0";
  }
  return "it has changed its user or group, or has forbidden tracing. Run this with sudo";
}

}  // namespace

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string ProcPath(pid_t id, std::string_view name) {
  return "/proc/" + std::to_string(id) + "/" + std::string(name);
}

ProcStatus::ProcStatus(pid_t id) {
  std::ifstream file(ProcPath(id, "status"));
  for (std::string name, text; std::getline(file, name, ':') && std::getline(file, text);) {
    fields_[name] = std::string(absl::StripAsciiWhitespace(text));
  }
}

std::string ProcStatus::Text(const std::string& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? "" : found->second;
}

uint64_t ProcStatus::Number(const std::string& name, int base) const {
  return std::strtoull(Text(name).c_str(), nullptr, base);
}

uid_t ProcStatus::EffectiveUser() const {
  uid_t real = 0;
  uid_t effective = 0;
  std::istringstream(Text("Uid")) >> real >> effective;
  return effective;
}

std::vector<pid_t> ChildrenOf(pid_t pid) {
  std::vector<pid_t> children = NumbersIn("/proc");
  std::erase_if(children, [pid](pid_t other) {
    return static_cast<pid_t>(ProcStatus(other).Number("PPid")) != pid;
  });
  return children;
}

absl::StatusOr<Process> Process::Open(pid_t pid) {
  const ProcStatus status(pid);
  if (!status.exists()) {
    return absl::NotFoundError("there is no such process. Give the pid as `ps` shows it here");
  }
  if (const uint64_t group = status.Number("Tgid"); static_cast<pid_t>(group) != pid) {
    return absl::InvalidArgumentError(absl::StrCat("that is a thread. Its process is ", group));
  }
  const std::string state = status.Text("State");
  if (state.starts_with('Z') || state.starts_with('X')) {
    return absl::NotFoundError("it has ended, or its main thread has");
  }
  if (const uint64_t tracer = status.Number("TracerPid"); tracer != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("process ", tracer, " is tracing it. End that debugger or strace first"));
  }
  if (state.starts_with('T')) {
    return absl::FailedPreconditionError(
        absl::StrCat("it is stopped. Continue it with `kill -CONT ", pid, "` first"));
  }

  Process process;
  process.pid_ = pid;
  process.user_ = status.EffectiveUser();
  // The kernel asks the same of whoever opens this as of a tracer.
  process.memory_ = Descriptor(open(ProcPath(pid, "mem").c_str(), O_RDWR | O_CLOEXEC));
  if (!process.memory_) {
    if (errno == EACCES || errno == EPERM) {
      return absl::PermissionDeniedError(WhyNotAllowed(process.user_));
    }
    return absl::NotFoundError("it has ended, or is part of the kernel");
  }
  process.mappings_ = ReadMappings(pid);
  return process;
}

const Mapping* Process::MappingAt(uint64_t address) const {
  const auto found = std::ranges::find_if(
      mappings_, [address](const Mapping& mapping) { return mapping.range.Contains(address); });
  return found == mappings_.end() ? nullptr : &*found;
}

std::vector<pid_t> Process::Threads() const { return NumbersIn(ProcPath(pid_, "task")); }

bool Process::HasThreadNamed(std::string_view name) const {
  const std::string line = std::string(name) + "\n";
  return std::ranges::any_of(
      Threads(), [&line](pid_t thread) { return ReadFile(ProcPath(thread, "comm")) == line; });
}

bool Process::Shares(std::string_view kind) const {
  const std::string name = "ns/" + std::string(kind);
  std::error_code error;
  return fs::read_symlink(ProcPath(pid_, name), error) ==
         fs::read_symlink("/proc/self/" + name, error);
}

bool Process::Read(uint64_t address, void* into, size_t bytes) const {
  return pread(memory_.get(), into, bytes, static_cast<off_t>(address)) ==
         static_cast<ssize_t>(bytes);
}

bool Process::Write(uint64_t address, std::string_view bytes) const {
  return pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

std::vector<uint64_t> Process::ReadWords(uint64_t address, size_t bytes) const {
  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  const ssize_t got = pread(memory_.get(), words.data(), words.size() * sizeof(uint64_t),
                            static_cast<off_t>(address));
  words.resize(std::max<ssize_t>(got, 0) / sizeof(uint64_t));
  return words;
}

bool Process::HasEnded() const {
  char byte = 0;
  return pread(memory_.get(), &byte, 1, 0) == 0;  // While it lives, address 0 is an error.
}

}  // namespace frametap::attach
