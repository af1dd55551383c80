#pragma once

#include <string>
#include <vector>

namespace frametap {

// The number under which a detached program finds the descriptor passed to it.
inline constexpr int kPassedDescriptor = 3;

// An argv that points into `arguments`.
std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments);

// Starts a program that the caller will never hear of again: it is no child, raises no SIGCHLD,
// has its own session and default signal handling, and runs in `/`. Its standard streams are
// /dev/null, and it holds no other descriptor than `passed`, if that is not negative.
//
// Safe in a process with threads, and as quick in a large process as in a small one.
// `arguments[0]` is the program's absolute path. Returns 0 or an errno value.
int SpawnDetached(const std::vector<std::string>& arguments, int passed = -1);

// For a program of our own, which inherits a limit of 1,024 as a rule.
void RaiseDescriptorLimit();

}  // namespace frametap
