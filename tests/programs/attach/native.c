// What the attach tests need in C. The macro that it is compiled with picks the part.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef REGISTERS
// Waits for a byte on stdin with a pattern in the vector and other registers, errno and the red zone.
int registers_survive_read(void) {
  static unsigned char before[2048];  // Its second half gets what is found afterwards.
  for (int i = 0; i < 512 + 128 + 56; ++i) before[i] = i * 7 + i / 32 + 1;
  errno = EDOM;
  long result;
  __asm__ volatile(
      "lea -128(%%rsp), %%rsp\n"
      "lea 512(%%rbx), %%rsi; lea -128(%%rsp), %%rdi; mov $128, %%ecx; rep movsb\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n vmovdqu 32*\\n(%%rbx), %%ymm\\n\n .endr\n"
      "mov 640(%%rbx), %%r8; mov 648(%%rbx), %%r9; mov 656(%%rbx), %%r10\n"
      ".irp n,12,13,14,15\n mov 568+8*\\n(%%rbx), %%r\\n\n .endr\n"
      "xor %%eax, %%eax; xor %%edi, %%edi; lea 1000(%%rbx), %%rsi; mov $1, %%edx; stc; syscall\n"
      "jc 1f; xor %%eax, %%eax\n 1: add $1024, %%rbx\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n vmovdqu %%ymm\\n, 32*\\n(%%rbx)\n .endr\n"
      "mov %%r8, 640(%%rbx); mov %%r9, 648(%%rbx); mov %%r10, 656(%%rbx)\n"
      ".irp n,12,13,14,15\n mov %%r\\n, 568+8*\\n(%%rbx)\n .endr\n"
      "lea -128(%%rsp), %%rsi; lea 512(%%rbx), %%rdi; mov $128, %%ecx; rep movsb\n"
      "sub $1024, %%rbx; lea 128(%%rsp), %%rsp\n"
      : "=a"(result)
      : "b"(before)
      : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory");
  return result == 1 && errno == EDOM && memcmp(before, before + 1024, 512 + 128 + 56) == 0;
}
#endif

#ifdef ALLOCATOR
// A slow allocator that aborts where a real one would deadlock or corrupt its heap.
void* __libc_calloc(size_t count, size_t size);
static __thread __attribute__((tls_model("initial-exec"))) volatile int inside;

void* calloc(size_t count, size_t size) {
  if (inside++) abort();
  for (volatile int i = 0; i < 3000; ++i) {
  }
  void* memory = __libc_calloc(count, size);
  --inside;
  return memory;
}

static void wait_in_handler(int number) {
  char byte;
  if (write(1, "inside\n", 7) < 0 || read(0, &byte, 1) < 0) abort();
}

// As if a signal came in the middle of calloc, and its handler waited for a byte on stdin.
void wait_inside_allocator(void) {
  signal(SIGUSR2, wait_in_handler);
  ++inside;
  raise(SIGUSR2);
  --inside;
}
#endif

#ifdef TRACER
// Counts the calls of ptrace. After call number STEP, it sends SIGNAL to VICTIM, or to itself.
long ptrace(int request, pid_t pid, void* address, void* data) {
  static int calls;
  long (*real)(int, pid_t, void*, void*) = dlsym(RTLD_NEXT, "ptrace");
  const long result = real(request, pid, address, data);
  const int error = errno;
  if (++calls == atoi(getenv("STEP"))) {
    if (write(2, "step\n", 5) < 0) abort();
    kill(getenv("VICTIM") ? atoi(getenv("VICTIM")) : getpid(), atoi(getenv("SIGNAL")));
  }
  errno = error;
  return result;
}
#endif

#ifdef EMBEDDER
int Py_BytesMain(int count, char** arguments);
int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
#endif
