// Preloaded, it adds to the wall clock the seconds in the file that CLOCK_STEP_FILE names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile long* step;

__attribute__((constructor)) static void map_step(void) {
  const int file = open(getenv("CLOCK_STEP_FILE"), O_RDONLY);
  step = mmap(NULL, sizeof *step, PROT_READ, MAP_SHARED, file, 0);
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  static int (*real)(clockid_t, struct timespec*);
  if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
  const int result = real(clock, time);
  if (clock == CLOCK_REALTIME && step) time->tv_sec += *step;
  return result;
}

// Abseil waits until a time of the wall clock, which the kernel must be given unstepped.
long stepped_syscall(long call, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long stepped_syscall(long call, long a, long b, long c, long d, long e, long f) {
  static long (*real)(long, ...);
  if (!real) real = dlsym(RTLD_NEXT, "syscall");
  struct timespec deadline;
  if (call == SYS_futex && (b & FUTEX_CLOCK_REALTIME) && d && step) {
    deadline = *(struct timespec*)d;
    if (deadline.tv_sec > *step) deadline.tv_sec -= *step;
    d = (long)&deadline;
  }
  return real(call, a, b, c, d, e, f);
}
