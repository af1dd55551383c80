#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/buffer/messages.h"
#include "proto/model/options.h"

namespace frametap::probe {

struct ProbeSpec {
  buffer::ProbeTerms terms{};
  std::string target;
  std::string when;
  Strings capture;
};

// What the collector wants of this process.
struct Order {
  // Nothing if the mail (buffer/messages.h) is malformed.
  static std::optional<Order> Read(std::string_view mail);

  int64_t monotonic_ns = 0;
  bool paused = false;
  std::vector<ProbeSpec> probes;
};

}  // namespace frametap::probe
