// The agent's options. Each is declared once, below, and from there becomes a field, a flag, a
// FRAMETAP_* variable, a key in frametap.toml, a Python attribute and a row in docs/options.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace frametap {

enum class CallMode : uint8_t { kAuto, kAll, kOff };
using Labels = std::map<std::string, std::string>;
using Strings = std::vector<std::string>;

// OPTION(type, name, default, rule, doc). The rules are in option_table.cc.
#define FRAMETAP_FOR_EACH_OPTION(OPTION)                                                         \
  OPTION(std::string, service, {}, Name(kMaxServiceNameBytes),                                   \
         "The name that queries use. Unset, it is the name of the script or module.")            \
  OPTION(std::string, collector, {}, Address(),                                                  \
         "Where the collector listens. Unset, a private local one is started when needed.")      \
  OPTION(std::string, token_file, {}, File(), "A file with the token to show the collector.")    \
  OPTION(std::string, tls_ca, {}, File(),                                                        \
         "The certificates that vouch for the collector. Unset, the system's.")                  \
  OPTION(std::string, tls_cert, {}, File(),                                                      \
         "The certificate to show the collector, for mutual TLS.")                               \
  OPTION(std::string, tls_key, {}, File(), "The private key of tls_cert.")                       \
  OPTION(Labels, labels, {}, Pairs("label"),                                                     \
         "Labels on everything that the process reports, for queries to filter by.")             \
  OPTION(CallMode, calls, CallMode::kAuto, Mode(),                                               \
         "Which calls are recorded: as many as the budget allows, all of them, or none.")        \
  OPTION(CallMode, errors, CallMode::kAuto, Mode(),                                              \
         "Which exceptions are seen: those that are cheap to see, all at any cost, or none.")    \
  OPTION(Strings, app, {}, List("PACKAGE"),                                                      \
         "Installed packages that count as the application's own code, for errors.")             \
  OPTION(Strings, watch, {}, ListOf<Target>("TARGET"),                                           \
         "Functions whose arguments and result are captured.")                                   \
  OPTION(uint32_t, watch_rate, 100, Count(1, 1'000'000),                                         \
         "The most snapshots that one probe takes in a second, in one process.")                 \
  OPTION(Strings, probe_allow, {}, List("GLOB"),                                                 \
         "The only functions whose values may be captured. Unset, any.")                         \
  OPTION(Strings, probe_deny, {}, Additive(List("GLOB")),                                        \
         "Functions whose values are never captured.")                                           \
  OPTION(bool, crash_handler, true, Switch(),                                                    \
         "Whether a fatal signal is caught to capture the faulting stack.")                      \
  OPTION(double, budget, 0.02, Share(),                                                          \
         "The share of one core that recording calls may cost when calls is auto.")              \
  OPTION(double, probe_budget, 0.05, Share(), "The share of one core that all probes may cost.") \
  OPTION(uint64_t, buffer, 0, SizeOrAuto(1 * kMB, 2048 * kMB),                                   \
         "Shared memory per process. Unset, 8MB, or 256MB while every call is recorded.")        \
  OPTION(uint64_t, backlog, 64 << 20, Size(1 * kMB, 16384 * kMB),                                \
         "How much the uplink holds while the collector is down.")                               \
  OPTION(uint32_t, depth, 5, Limit(Count(0, 32)), "The steps captured below a local.")           \
  OPTION(uint32_t, max_items, 50, Limit(Count(1, 10'000)),                                       \
         "The items or fields captured from one container or object.")                           \
  OPTION(uint32_t, max_string, 256, Limit(Size(8, 64 * kKB)),                                    \
         "How much is captured of one string or bytes value.")                                   \
  OPTION(uint32_t, max_size, 32 << 10, Limit(Size(256, 1 * kMB)),                                \
         "The size of all the values in one snapshot.")                                          \
  OPTION(Strings, capture, {}, ListOf<PathPattern>("PATH"),                                      \
         "Access paths to capture even below the depth.")                                        \
  OPTION(Strings, redact_names, {}, Additive(List("NAME")),                                      \
         "More names of variables, fields and keys whose values are secret.")                    \
  OPTION(Strings, redact_types, {}, Additive(List("TYPE")), "Types whose instances are secret.") \
  OPTION(Strings, redact_patterns, {}, Additive(ListOf<TextPattern>("PATTERN")),                 \
         "Regular expressions for more text that is secret under any name.")                     \
  OPTION(Strings, reveal_names, {}, List("NAME"),                                                \
         "Names that look secret but are not. This loosens redaction.")

// Plain values, each within its range if it came through Settings or Demangle.
struct Options {
#define FRAMETAP_FIELD(type, name, initial, rule, doc) type name = initial;
  FRAMETAP_FOR_EACH_OPTION(FRAMETAP_FIELD)
#undef FRAMETAP_FIELD

  bool operator==(const Options&) const = default;

  // `buffer`, or the size to use when it is unset.
  uint64_t BufferBytes(bool recording = false) const {
    if (buffer != 0) return buffer;
    return uint64_t{recording || calls == CallMode::kAll ? 256U : 8U} << 20;
  }
};

// The options that differ from their defaults, as short text that needs no quoting in a URL or a
// variable: `v1~calls.all~depth.6`.
std::string Mangle(const Options& options);

// The same for the capture limits alone. It marks each snapshot.
std::string MangleLimits(const Options& options);

// Reads either form, checking every value. On failure, says why in `error`.
std::optional<Options> Demangle(std::string_view text, std::string* error);

}  // namespace frametap
