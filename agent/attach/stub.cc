#include "agent/attach/stub.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): labels of the assembly below.
extern "C" const char frametap_stub[], frametap_stub_mapped[], frametap_stub_done[],
    frametap_stub_end[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace frametap::attach {
namespace {

#define FRAMETAP_SLOT(name) ".set .L" #name ", .Lslot\n .set .Lslot, .Lslot + 8\n"

// Never called: only assembly inside a function can be given the structures' offsets.
[[gnu::used]] void Assemble() {
  // clang-format off
  asm(".set .Lslot, %c[functions]\n"
      FRAMETAP_STUB_LIBC_FUNCTIONS(FRAMETAP_SLOT)
      FRAMETAP_STUB_PYTHON_FUNCTIONS(FRAMETAP_SLOT) R"(
      .set .Lsaved_state, 0x800ff      # x87, SSE, AVX, MPX, AVX-512 and APX. No callee uses AMX.
      .pushsection .rodata.frametap_stub, "a"
      .globl frametap_stub, frametap_stub_mapped, frametap_stub_done, frametap_stub_end
      .hidden frametap_stub, frametap_stub_mapped, frametap_stub_done, frametap_stub_end

frametap_stub:                         # The borrowed thread. rbp is the frame, rbx the mailbox.
      mov %%rsp, %%rbp
      xor %%edi, %%edi                 # rt_sigprocmask(SIG_BLOCK, blocked, old, 8)
      lea %c[blocked](%%rbp), %%rsi
      lea %c[old](%%rbp), %%rdx
      mov $8, %%r10d
      mov $14, %%eax
      syscall

      sub $4096, %%rsp
      and $-64, %%rsp
      cld
      lea 512(%%rsp), %%rdi            # XSAVE leaves most of its header as it finds it.
      mov $64, %%ecx
      xor %%eax, %%eax
      rep stosb
      mov $.Lsaved_state, %%eax
      xor %%edx, %%edx
      xsave64 (%%rsp)

      xor %%edi, %%edi                 # mmap(0, bytes, READ | WRITE, PRIVATE | ANONYMOUS, -1, 0)
      mov %c[mailbox_bytes](%%rbp), %%rsi
      mov $3, %%edx
      mov $0x22, %%r10d
      or $-1, %%r8
      xor %%r9d, %%r9d
      mov $9, %%eax
      syscall
frametap_stub_mapped:
      test %%rax, %%rax
      js 2f
      mov %%rax, %%rbx
      cmpq $0, %c[total](%%rbx)
      je 1f

      call *.L__errno_location(%%rbx)
      mov %%rax, %%r12
      mov (%%r12), %%r13d
      lea %c[thread](%%rbp), %%rdi
      xor %%esi, %%esi
      lea 3f(%%rip), %%rdx
      mov %%rbx, %%rcx
      call *.Lpthread_create(%%rbx)
      mov %%r13d, (%%r12)
      mov %%eax, %c[error](%%rbp)
      test %%eax, %%eax
      jz 2f

1:    mov %%rbx, %%rdi                 # munmap(mailbox, bytes)
      mov %c[mailbox_bytes](%%rbp), %%rsi
      mov $11, %%eax
      syscall

2:    mov $.Lsaved_state, %%eax
      xor %%edx, %%edx
      xrstor64 (%%rsp)
      mov %%rbp, %%rsp
      mov $2, %%edi                    # rt_sigprocmask(SIG_SETMASK, old, 0, 8)
      lea %c[old](%%rbp), %%rsi
      mov $8, %%r10d
      mov $14, %%eax
      syscall
frametap_stub_done:
      add $%c[registers], %%rsp
      .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
      pop %%\register
      .endr
      popfq
      ret $%c[red_zone]

3:    push %%rbx                       # The new thread. rbx is the mailbox.
      push %%r12
      push %%r13
      push %%r14
      push %%rax                       # Aligns the stack.
      mov %%rdi, %%rbx
      mov $15, %%edi                   # prctl(PR_SET_NAME, name)
      lea 6f(%%rip), %%rsi
      mov $157, %%eax
      syscall
      call *.Lpthread_self(%%rbx)
      mov %%rax, %%rdi
      call *.Lpthread_detach(%%rbx)
      call *.LPy_IsInitialized(%%rbx)
      test %%eax, %%eax
      jz 5f

      call *.LPyGILState_Ensure(%%rbx)
      mov %%eax, %%r12d
      lea 6f(%%rip), %%rdi             # memfd_create(name, MFD_CLOEXEC), which not every Python has
      mov $1, %%esi
      mov $319, %%eax
      syscall
      mov %%eax, %%r14d
      lea %c[reply](%%rbx), %%rdi
      mov %c[total](%%rbx), %%rsi
      sub $%c[reply], %%rsi
      mov $0x200, %%edx                # PyBUF_WRITE
      call *.LPyMemoryView_FromMemory(%%rbx)
      lea 7f(%%rip), %%rdi
      lea 8f(%%rip), %%rsi
      mov %%rax, %%rdx
      lea 9f(%%rip), %%rcx
      mov %%r14d, %%r8d
      xor %%eax, %%eax
      call *.LPy_BuildValue(%%rbx)     # The script's globals.
      test %%rax, %%rax
      jz 4f
      mov %%rax, %%r13
      mov %c[script](%%rbx), %%rdi
      add %%rbx, %%rdi
      mov $257, %%esi                  # Py_file_input
      mov %%r13, %%rdx
      mov %%r13, %%rcx
      xor %%r8d, %%r8d
      call *.LPyRun_StringFlags(%%rbx)
      mov %%rax, %%rdi
      call *.LPy_DecRef(%%rbx)
      call *.LPyErr_Clear(%%rbx)
      mov %%r13, %%rdi
      call *.LPyDict_Clear(%%rbx)
      mov %%r13, %%rdi
      call *.LPy_DecRef(%%rbx)
4:    call *.LPyErr_Clear(%%rbx)
      mov %%r14d, %%edi                # close(file)
      mov $3, %%eax
      syscall
      mov %%r12d, %%edi
      call *.LPyGILState_Release(%%rbx)

5:    mov $1, %%edi                    # socket(AF_UNIX, SEQPACKET | NONBLOCK | CLOEXEC, 0)
      mov $0x80805, %%esi
      xor %%edx, %%edx
      mov $41, %%eax
      syscall
      mov %%eax, %%edi                 # connect(socket, address, bytes)
      lea %c[address](%%rbx), %%rsi
      mov %c[address_bytes](%%rbx), %%edx
      mov $42, %%eax
      syscall
      lea %c[reply](%%rbx), %%rsi      # sendto(socket, reply, bytes, MSG_NOSIGNAL, 0, 0)
      mov $%c[reply_bytes], %%edx
      mov $0x4000, %%r10d
      xor %%r8d, %%r8d
      xor %%r9d, %%r9d
      mov $44, %%eax
      syscall
      mov $3, %%eax                    # close(socket)
      syscall
      mov %%rbx, %%rdi                 # munmap(mailbox, bytes)
      mov %c[total](%%rbx), %%rsi
      mov $11, %%eax
      syscall
      pop %%rax
      pop %%r14
      pop %%r13
      pop %%r12
      pop %%rbx
      ret

6:    .asciz "frametap-attach"
7:    .asciz "%{sNsi%}"
8:    .asciz "mailbox"
9:    .asciz "empty_file"
frametap_stub_end:
      .popsection)"
      :
      : [blocked] "i"(offsetof(StubFrame, blocked_signals)),
        [old] "i"(offsetof(StubFrame, old_signals)),
        [mailbox_bytes] "i"(offsetof(StubFrame, mailbox_bytes)),
        [thread] "i"(offsetof(StubFrame, thread)),
        [error] "i"(offsetof(StubFrame, error)),
        [registers] "i"(offsetof(StubFrame, r15)),
        [red_zone] "i"(kRedZoneBytes),
        [total] "i"(offsetof(Mailbox, total_bytes)),
        [functions] "i"(offsetof(Mailbox, functions)),
        [script] "i"(offsetof(Mailbox, script_offset)),
        [address_bytes] "i"(offsetof(Mailbox, address_bytes)),
        [address] "i"(offsetof(Mailbox, reply_address)),
        [reply] "i"(offsetof(Mailbox, reply)),
        [reply_bytes] "i"(kReplyBytes));
  // clang-format on
}

uint64_t OffsetOf(const char* label) {
  return reinterpret_cast<uint64_t>(label) - reinterpret_cast<uint64_t>(&frametap_stub);
}

}  // namespace

Stub GetStub() {
  return {.code = {frametap_stub, OffsetOf(frametap_stub_end)},
          .mapped = OffsetOf(frametap_stub_mapped),
          .done = OffsetOf(frametap_stub_done)};
}

}  // namespace frametap::attach
