#include "agent/uplink/probe_messages.h"

#include "agent/buffer/clock.h"
#include "agent/buffer/messages.h"
#include "proto/model/utf8.h"

namespace frametap::uplink {
namespace {

using buffer::BytesOf;
using buffer::MessageType;

bool ReadStatus(std::string_view body, v1::ProbeStatus& out) {
  const auto status = buffer::Take<buffer::ProbeStatus>(body);
  if (!status || status->state > buffer::ProbeState::kPaused) return false;
  out.set_probe_id(status->probe_id);
  out.set_state(static_cast<v1::ProbeState>(status->state));
  out.set_functions(status->functions);
  out.set_examined(status->examined);
  out.set_condition_false(status->condition_false);
  out.set_condition_unknown(status->condition_unknown);
  out.set_rate_limited(status->rate_limited);
  out.set_hits(status->hits);
  out.set_examined_share(status->examined_share);
  return buffer::ForEachMessage(body, [&out](MessageType type, std::string_view text) {
    if (!IsUtf8(text)) return false;
    (type == MessageType::kTarget ? out.mutable_target() : out.mutable_detail())->assign(text);
    return true;
  });
}

}  // namespace

std::string MailOf(const v1::SetProbes& command) {
  std::string mail(BytesOf(
      buffer::ProbeOrder{buffer::ReadClockNs(CLOCK_MONOTONIC), command.paused() ? 1U : 0U}));
  for (const v1::ArmedProbe& armed : command.probes()) {
    const v1::Probe& probe = armed.probe();
    const buffer::ProbeTerms terms{.id = probe.id(),
                                   .ttl_ns = armed.ttl_ns(),
                                   .max_hits = armed.max_hits(),
                                   .rate = probe.rate(),
                                   .traces = probe.kind() == v1::PROBE_KIND_TRACE,
                                   .lines = probe.lines(),
                                   .c_calls = probe.c_calls(),
                                   .others_one_in = probe.others_one_in()};
    std::string texts;
    AppendMessage(texts, MessageType::kTarget, probe.target());
    AppendMessage(texts, MessageType::kWhen, probe.when());
    for (const std::string& path : probe.capture())
      AppendMessage(texts, MessageType::kCapture, path);
    AppendMessage(mail, MessageType::kProbe, BytesOf(terms), texts);
  }
  return mail;
}

bool ReadProbeReport(std::string_view body, v1::ProcessStatus& status, bool& urgent) {
  const auto report = buffer::Take<buffer::ProbeReport>(body);
  if (!report) return false;
  urgent |= report->urgent != 0;
  status.set_paused(report->paused != 0);
  status.clear_probes();
  return buffer::ForEachMessage(body, [&status](MessageType type, std::string_view content) {
    return type == MessageType::kProbeStatus &&
           std::cmp_less(status.probes_size(), 2 * kMaxProbes) &&
           ReadStatus(content, *status.add_probes());
  });
}

}  // namespace frametap::uplink
