#include "client/cli/probe_text.h"

#include "absl/strings/str_cat.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

std::string EndWord(const v1::ProbeInfo& info) {
  return EnumWord(v1::ProbeEnd_Name(info.end()), "PROBE_END_");
}

const char* EndMeaning(v1::ProbeEnd end) {
  switch (end) {
    case v1::PROBE_END_SPENT:
      return "reached its hit limit";
    case v1::PROBE_END_EXPIRED:
      return "expired";
    case v1::PROBE_END_REMOVED:
      return "was removed";
    case v1::PROBE_END_ABANDONED:
      return "ended with its command";
    default:
      return "ended";
  }
}

}  // namespace

std::string ProbeStateText(const v1::ProbeInfo& info, const v1::ProbeStatus& status) {
  if (info.end() != v1::PROBE_END_UNSPECIFIED && status.state() != v1::PROBE_STATE_REFUSED) {
    return EndWord(info);
  }
  if (status.state() == v1::PROBE_STATE_UNSPECIFIED) return "pending";
  return EnumWord(v1::ProbeState_Name(status.state()), "PROBE_STATE_");
}

JsonObject ProbeJson(const v1::ProbeInfo& info) {
  const v1::Probe& probe = info.probe();
  JsonObject row;
  row.Add("id", IdText(probe.id()))
      .Add("kind", EnumWord(v1::ProbeKind_Name(probe.kind()), "PROBE_KIND_"))
      .Add("target", probe.target())
      .Add("when", probe.when())
      .Add("owner", EnumWord(v1::ProbeOwner_Name(info.owner()), "PROBE_OWNER_"))
      .Add("total_hits", info.hits());
  const auto add_unless_zero = [&row](const char* key, auto number) {
    row.AddJson(key, number == 0 ? "null" : std::to_string(number));
  };
  add_unless_zero("max_hits", info.max_hits());
  add_unless_zero("start_unix_ns", info.start_unix_ns());
  add_unless_zero("expiry_unix_ns", info.expiry_unix_ns());
  add_unless_zero("end_unix_ns", info.end_unix_ns());
  return row;
}

std::string TallyText(const v1::ProbeInfo& info) {
  const v1::ProbeStatus& total = info.total();
  std::string text = absl::StrCat(Counted(info.hits(), "hit", "hits"), ", ",
                                  Counted(total.examined(), "call", "calls"), " examined");
  if (total.examined_share() < 1) {
    absl::StrAppend(&text, " (", ShareText(total.examined_share()),
                    " of all calls, to stay within the probes' budget)");
  }
  return info.reason().empty() ? text : text + "; " + info.reason();
}

std::string EndText(const v1::ProbeInfo& info) {
  return absl::StrCat("Probe ", IdText(info.probe().id()), " ", EndMeaning(info.end()), ": ",
                      TallyText(info), ".");
}

}  // namespace frametap::cli
