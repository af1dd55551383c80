#include "proto/host/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace frametap {
namespace {

constexpr long kCloseRangeSyscall = 436;  // Older C libraries have no name for it.

struct Launch {
  char* const* argv;
  int passed;
  int error;
};

void CloseFrom(int first) {
  if (syscall(kCloseRangeSyscall, first, ~0U, 0) == 0) return;
  const long limit = sysconf(_SC_OPEN_MAX);  // Linux before 5.9.
  for (int number = first; number < limit; ++number) close(number);
}

// Runs in a short-lived process that shares the caller's memory but not its descriptors.
int Intermediate(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  if (launch.passed >= 0) {
    dup2(launch.passed, kPassedDescriptor);
    fcntl(kPassedDescriptor, F_SETFD, 0);
  }
  CloseFrom(launch.passed >= 0 ? kPassedDescriptor + 1 : kPassedDescriptor);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    close(stream);
    open("/dev/null", O_RDWR);
  }
  if (chdir("/") != 0) {
    launch.error = errno;
    return 0;
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  launch.error = posix_spawn(nullptr, launch.argv[0], nullptr, &attributes, launch.argv, environ);
  return 0;
}

}  // namespace

std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  return argv;
}

int SpawnDetached(const std::vector<std::string>& arguments, int passed) {
  const std::vector<char*> argv = ArgumentVector(arguments);
  Launch launch{.argv = argv.data(), .passed = passed, .error = 0};
  std::vector<char> stack(size_t{64} << 10);

  // The caller's signal handlers must not run in the intermediate process.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // With no exit signal in the flags, neither SIGCHLD nor a plain wait() reveals it.
  const pid_t pid =
      clone(Intermediate, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (pid < 0) {
    launch.error = errno;
  } else {
    waitpid(pid, nullptr, __WALL);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return launch.error;
}

void RaiseDescriptorLimit() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace frametap
