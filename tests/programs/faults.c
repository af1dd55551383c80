// Faults, handlers and forks of the kinds that C libraries bring into a process.
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

int overflow(int depth) {
  volatile char room[512] = {0};
  return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

enum Reaction { kRepair, kJumpOut, kGiveUp, kExit };

static enum Reaction reaction;
static char* page;
static sigjmp_buf way_out;

static void on_fault(int number, siginfo_t* info, void* context) {
  (void)context;
  if (info->si_addr == page && reaction == kRepair) {
    mprotect(page, 1, PROT_READ | PROT_WRITE);
    return;
  }
  if (info->si_addr == page && reaction == kJumpOut) siglongjmp(way_out, 1);
  if (write(STDERR_FILENO, "own handler\n", 12) < 0 || reaction == kExit) _exit(70);
  signal(number, SIG_DFL);
}

void handle_faults(enum Reaction chosen) {
  reaction = chosen;
  page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
}

void touch_guarded_page(void) {
  mprotect(page, 1, PROT_NONE);
  if (sigsetjmp(way_out, 1) == 0) *(volatile char*)page = 1;
}

void* handler_of(int number) {
  struct sigaction action;
  sigaction(number, NULL, &action);
  return action.sa_sigaction;
}

int fork_after(int microseconds) {
  usleep(microseconds);
  return fork();
}
