#include "agent/probe/order.h"

namespace frametap::probe {
namespace {

using buffer::MessageType;

bool ReadProbe(std::string_view body, ProbeSpec& spec) {
  const auto terms = buffer::Take<buffer::ProbeTerms>(body);
  if (!terms) return false;
  spec.terms = *terms;
  return buffer::ForEachMessage(body, [&spec](MessageType type, std::string_view text) {
    if (type == MessageType::kTarget) spec.target = text;
    if (type == MessageType::kWhen) spec.when = text;
    if (type == MessageType::kCapture) spec.capture.emplace_back(text);
    return true;
  });
}

}  // namespace

std::optional<Order> Order::Read(std::string_view mail) {
  const auto head = buffer::Take<buffer::ProbeOrder>(mail);
  if (!head) return std::nullopt;
  Order order{.monotonic_ns = head->monotonic_ns, .paused = head->paused != 0};
  const bool intact =
      buffer::ForEachMessage(mail, [&order](MessageType type, std::string_view body) {
        return type == MessageType::kProbe && order.probes.size() < kMaxProbes &&
               ReadProbe(body, order.probes.emplace_back());
      });
  return intact ? std::optional(std::move(order)) : std::nullopt;
}

}  // namespace frametap::probe
