// The machine code that runs in the target, and the data that it is given.
//
// A borrowed thread enters it with a StubFrame on its stack. It blocks signals, saves the extended
// state, maps a Mailbox for the tracer to fill, starts a thread, and puts everything back. The new
// thread takes the GIL, runs the script, sends the reply, and unmaps the mailbox.
//
// The stub needs no tracer to find its way back, so the tracer may be killed at any moment.
#pragma once

#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace frametap::attach {

#define FRAMETAP_STUB_LIBC_FUNCTIONS(F) \
  F(__errno_location) F(pthread_create) F(pthread_self) F(pthread_detach)
#define FRAMETAP_STUB_PYTHON_FUNCTIONS(F) \
  F(Py_IsInitialized)                     \
  F(PyGILState_Ensure)                    \
  F(PyGILState_Release)                   \
  F(PyMemoryView_FromMemory)              \
  F(Py_BuildValue) F(PyRun_StringFlags) F(PyDict_Clear) F(Py_DecRef) F(PyErr_Clear)

#define FRAMETAP_NAME(name) std::string_view(#name),
inline constexpr std::array kLibcFunctions = {FRAMETAP_STUB_LIBC_FUNCTIONS(FRAMETAP_NAME)};
inline constexpr std::array kPythonFunctions = {FRAMETAP_STUB_PYTHON_FUNCTIONS(FRAMETAP_NAME)};
#undef FRAMETAP_NAME

// The addresses of those, in that order.
using StubFunctions = std::array<uint64_t, kLibcFunctions.size() + kPythonFunctions.size()>;

// The first bytes of the script's `mailbox`, a memoryview, which then holds the rest.
inline constexpr size_t kReplyBytes = 1024;

struct Mailbox {
  // Written last. The stub starts no thread while it is zero.
  uint64_t total_bytes;
  StubFunctions functions;
  uint64_t script_offset;
  uint32_t address_bytes;
  sockaddr_un reply_address;
  std::array<char, kReplyBytes> reply;
};

// It ends where the red zone begins.
struct StubFrame {
  uint64_t blocked_signals;
  uint64_t old_signals;
  uint64_t mailbox_bytes;
  uint64_t thread;
  uint64_t error;  // Becomes pthread_create's result, if the stub gets that far.
  // What the thread goes on with if the tracer does not put it back itself.
  uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax, flags, rip;
};

inline constexpr size_t kRedZoneBytes = 128;
// Below the frame: the extended state, then pthread_create with an allocator and lazy binding.
inline constexpr size_t kStubStackBytes = size_t{32} << 10;
inline constexpr std::string_view kStubThreadName = "frametap-attach";

struct Stub {
  std::string_view code;  // Entered at its start.
  // The offsets just past two system calls: the mailbox's mmap, and the last.
  uint64_t mapped;
  uint64_t done;
};

Stub GetStub();

}  // namespace frametap::attach
