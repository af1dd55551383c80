#include "agent/attach/attacher.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "agent/attach/keeper.h"
#include "agent/buffer/handover.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/wire/status.h"

namespace frametap::attach {
namespace {

namespace fs = std::filesystem;

bool HasAgent(const Process& process) {
  return std::ranges::count(process.mappings(), "/memfd:frametap (deleted)", &Mapping::name) != 0;
}

absl::Status CheckSurroundings(const Process& process, const Interpreter& interpreter) {
  if (interpreter.is_uwsgi_without_threads) {
    return absl::FailedPreconditionError(
        "it is a uWSGI that lets no other thread run Python. Restart it with --enable-threads");
  }
  if (!process.Shares("user")) {
    return absl::FailedPreconditionError(
        "it is in another user namespace, as in a rootless container, where it cannot tell who we "
        "are. Run this inside that container");
  }
  if (ProcStatus(process.pid()).Text("x86_Thread_features").contains("shstk")) {
    return absl::FailedPreconditionError(
        "it has a shadow stack, which forbids borrowing a thread. Start it with `frametap run`");
  }
  if (!__builtin_cpu_supports("avx")) {
    return absl::FailedPreconditionError("attach needs a CPU with AVX. Use `frametap run`");
  }
  if (process.HasThreadNamed(kStubThreadName)) {
    return absl::UnavailableError(
        "an earlier attach or detach is still waiting for the GIL. Try again later");
  }
  return absl::OkStatus();
}

}  // namespace

Attacher::~Attacher() {
  for (const auto& [key, uplink] : uplinks_) {
    if (!uplink.wanted) shutdown(uplink.socket.listener.get(), SHUT_RDWR);
  }
}

std::string Attacher::Script() const { return ReadFile(package_ / "_attach.py"); }

absl::StatusOr<Attacher::Uplink*> Attacher::UplinkFor(const Process& process) {
  std::error_code error;
  const std::pair key(process.user(),
                      fs::read_symlink(ProcPath(process.pid(), "ns/net"), error).string());
  if (const auto found = uplinks_.find(key); found != uplinks_.end()) return &found->second;

  if (settings_.options().collector.empty()) {
    if (const std::string problem = PrepareHome(); !problem.empty()) {
      return absl::FailedPreconditionError(problem);
    }
  }
  FRAMETAP_ASSIGN(GuestSocket socket, GuestSocket::For(process));
  Strings command =
      buffer::UplinkCommand(package_ / "_bin/frametap-uplink", settings_.options(), HomePath());
  command.insert(command.begin(), {package_ / "_bin/frametap-attach", kKeepAction});
  if (const int failure = SpawnDetached(command, socket.listener.get()); failure != 0) {
    return absl::InternalError(absl::StrCat("cannot start the uplink: ", std::strerror(failure)));
  }
  return &uplinks_.emplace(key, Uplink{std::move(socket)}).first->second;
}

absl::StatusOr<std::string> Attacher::Attach(pid_t pid) {
  FRAMETAP_ASSIGN(const Process process, Process::Open(pid));
  FRAMETAP_ASSIGN(const Interpreter interpreter, Interpreter::In(process));
  if (HasAgent(process)) {
    return absl::AlreadyExistsError(absl::StrCat(
        "it has the agent already. To change its options, run `frametap detach ", pid, "` first"));
  }
  const std::string extension = ReadFile(package_ / "_native" / interpreter.abi / "_agent.so");
  if (extension.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "it runs Python ", interpreter.abi,
        ", which this installation was not built for. On CPython 3.9 to 3.15, install frametap "
        "with that version, in any environment, and use its `frametap`"));
  }
  FRAMETAP_TRY(CheckSurroundings(process, interpreter));
  if (std::error_code error; !fs::is_symlink(ProcPath(pid, "root/proc/self"), error)) {
    return absl::FailedPreconditionError(
        "it has no /proc, through which it would load the agent. Mount one in its root");
  }

  FRAMETAP_ASSIGN(Uplink* const uplink, UplinkFor(process));
  // None of these texts needs quoting.
  const std::string arguments = absl::StrCat("attach, empty_file, '" FRAMETAP_VERSION "', '",
                                             settings_.Mangle(), "', '", uplink->socket.name, "'");
  const auto service = RunErrand(process, interpreter, Script(), arguments, extension);
  uplink->wanted |= service.ok() || process.HasThreadNamed(kStubThreadName);
  FRAMETAP_TRY(service.status());
  settings_.Set(*FindOption("service"), {*service}, "the first process");
  return absl::StrCat("Attached to ", pid, " (Python ", interpreter.abi, ") as service ", *service,
                      ".");
}

absl::StatusOr<std::string> Attacher::Detach(pid_t pid) {
  FRAMETAP_ASSIGN(const Process process, Process::Open(pid));
  FRAMETAP_ASSIGN(const Interpreter interpreter, Interpreter::In(process));
  if (!HasAgent(process)) {
    return absl::AlreadyExistsError("it has no agent. `frametap ps` lists the processes that do");
  }
  FRAMETAP_TRY(CheckSurroundings(process, interpreter));
  FRAMETAP_TRY(RunErrand(process, interpreter, Script(), "detach", "").status());
  return absl::StrCat("Detached from ", pid, ".");
}

}  // namespace frametap::attach
