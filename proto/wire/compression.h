// Zstandard, as both the wire and the store use it. Thread-safe.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace frametap {

// What the bytes are like, which decides how hard to look for repeats.
enum class Texture {
  // Long repeats, as in the order of calls.
  kRepetitive,
  // Small numbers with noise, as in times. Short repeats are chance, and cost more than they save.
  kNoisy,
  // Only runs are worth finding. On profiles that is five times as fast, for a sixth more bytes.
  kRuns,
};

std::string Compress(std::string_view bytes, Texture texture);

// Fails if `compressed` is not one whole frame, or holds more than `max_bytes`.
absl::StatusOr<std::string> Decompress(std::string_view compressed, size_t max_bytes);

}  // namespace frametap
