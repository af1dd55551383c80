// The home: the folder that holds a user's local collector, with its socket, store and log.
#pragma once

#include <string>
#include <string_view>

namespace frametap {

inline constexpr const char* kHomeVariable = "FRAMETAP_HOME";

inline constexpr std::string_view kSocketFile = "collector.sock";
inline constexpr std::string_view kStoreFile = "store.sqlite";
inline constexpr std::string_view kCollectorLogFile = "collector.log";
inline constexpr std::string_view kUplinkLogFile = "uplink.log";

// FRAMETAP_HOME, or else `frametap` in the XDG state folder. It is absolute, so pass it on to a
// program that runs in another directory. Empty if the user has no home directory.
std::string HomePath();

// The absolute path of a file in the home.
std::string HomeFile(std::string_view name);

// Creates the home with mode 0700, or checks that no other user controls the one that exists.
// Returns what is wrong and what to do about it, or nothing. Thread-safe.
std::string PrepareHome();

// The socket's path for bind() and connect() in this process. It goes through a descriptor that
// PrepareHome() keeps open, so it is short and free of URI syntax whatever the home is called.
std::string HomeSocketPath();

}  // namespace frametap
