#include "client/cli/process_end.h"

#include "absl/strings/str_replace.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

std::string CauseWord(const v1::ProcessEnd& end) {
  if (end.cause() == v1::END_CAUSE_UNSPECIFIED) return {};
  return EnumWord(v1::EndCause_Name(end.cause()), "END_CAUSE_");
}

void AddUnlessEmpty(std::string_view key, const std::string& text, JsonObject& row) {
  text.empty() ? row.AddJson(key, "null") : row.Add(key, text);
}

}  // namespace

std::string EndText(const v1::ProcessEnd& end) {
  if (end.cause() == v1::END_CAUSE_UNSPECIFIED) return "ended";
  if (end.cause() == v1::END_CAUSE_SIGNAL) return end.signal_name();
  if (end.has_exit_code()) return "exited " + std::to_string(end.exit_code());
  return absl::StrReplaceAll(CauseWord(end), {{"_", " "}});
}

void AddEnd(const v1::ProcessEnd& end, JsonObject& row) {
  AddUnlessEmpty("end", CauseWord(end), row);
  AddUnlessEmpty("signal", end.signal_name(), row);
  row.AddJson("exit_code", end.has_exit_code() ? std::to_string(end.exit_code()) : "null");
  AddUnlessEmpty("end_detail", end.detail(), row);
}

}  // namespace frametap::cli
