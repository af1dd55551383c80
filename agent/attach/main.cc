// frametap-attach (attach | detach) PID (one | tree) MANGLED_OPTIONS, as the launcher runs it.
// frametap-attach keep UPLINK_COMMAND..., as it runs itself.
#include <algorithm>
#include <cstdio>
#include <deque>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/attach/attacher.h"
#include "agent/attach/keeper.h"
#include "proto/model/ascii.h"

namespace frametap::attach {
namespace {

struct Command {
  bool attach = false;
  pid_t pid = 0;
  bool tree = false;
  Settings settings;
};

std::string ShellWord(const std::string& text) {
  const bool plain = std::ranges::all_of(text, [](char c) {
    return ascii::IsLetter(c) || ascii::IsDigit(c) || std::string_view("._-:/").contains(c);
  });
  return plain ? text : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

void Complain(const Command& command, pid_t pid, const std::string& reason) {
  std::fflush(stdout);
  std::fprintf(stderr, "frametap: cannot %s %d: %s.\n",
               command.attach ? "attach to" : "detach from", pid, reason.c_str());
}

void SuggestNext(const Command& command, const std::string& service) {
  if (!command.tree && !ChildrenOf(command.pid).empty()) {
    std::printf("Its running children were left as they are: --children takes them too.\n");
  }
  if (!command.attach) return;
  const std::string& collector = command.settings.options().collector;
  // Under sudo the data goes to root's collector.
  const char* sudo = geteuid() == 0 && std::getenv("SUDO_USER") != nullptr ? "sudo " : "";
  std::printf("Next: %sframetap top %s%s\nUndo: %sframetap detach %d%s\n", sudo,
              ShellWord(service).c_str(),
              collector.empty() ? "" : (" --collector " + ShellWord(collector)).c_str(), sudo,
              command.pid, command.tree ? " --children" : "");
}

int Run(const Command& command) {
  std::error_code error;
  Attacher attacher(
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path(),
      command.settings);
  bool changed = false;
  bool failed = false;
  absl::Status first_skipped;
  // A parent's children are listed after its turn, so that none is missed if it forks meanwhile.
  for (std::deque<pid_t> waiting = {command.pid}; !waiting.empty(); waiting.pop_front()) {
    const pid_t pid = waiting.front();
    const auto done = command.attach ? attacher.Attach(pid) : attacher.Detach(pid);
    if (done.ok()) {
      std::puts(done->c_str());
      changed = true;
    } else if (command.tree && absl::IsAlreadyExists(done.status())) {
      std::printf("%d %s.\n", pid, command.attach ? "has the agent already" : "has no agent");
      first_skipped = absl::AlreadyExistsError("there is nothing to do in it or its children");
    } else if (command.tree && absl::IsNotFound(done.status())) {
      first_skipped.Update(ProcStatus(pid).exists()
                               ? absl::NotFoundError("neither it nor its children run CPython")
                               : done.status());
    } else {
      Complain(command, pid, std::string(done.status().message()));
      failed = true;
    }
    if (command.tree) std::ranges::copy(ChildrenOf(pid), std::back_inserter(waiting));
  }
  if (changed) SuggestNext(command, attacher.service());
  if (!changed && !failed) Complain(command, command.pid, std::string(first_skipped.message()));
  return changed && !failed ? 0 : 1;
}

}  // namespace
}  // namespace frametap::attach

int main(int count, char** words) {
  const frametap::Strings arguments(words + 1, words + count);
  if (arguments.size() > 1 && arguments[0] == frametap::attach::kKeepAction) {
    frametap::attach::KeepUplink({arguments.begin() + 1, arguments.end()});
    return 0;
  }
  frametap::attach::Command command;
  if (arguments.size() != 4 || !absl::SimpleAtoi(arguments[1], &command.pid) ||
      command.settings.Demangle(arguments[3], "frametap attach")) {
    std::fputs("frametap-attach is started by `frametap attach PID`.\n", stderr);
    return 2;
  }
  command.attach = arguments[0] == "attach";
  command.tree = arguments[2] == "tree";
  return frametap::attach::Run(command);
}
