#include "server/store/clickhouse/sql.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace frametap::clickhouse {

std::string Quote(std::string_view text) {
  std::string literal = "'";
  for (const char byte : text) {
    if (absl::ascii_isalnum(byte)) {
      literal += byte;
    } else {
      absl::StrAppendFormat(&literal, "\\x%02x", static_cast<uint8_t>(byte));
    }
  }
  return literal + "'";
}

std::string SaturatingSum(std::string_view column) {
  return absl::StrFormat("if(sum(toFloat64(%1$s)) < %2$d., sum(%1$s), %2$d)", column, UINT64_MAX);
}

std::string LabelText(std::string_view key, std::string_view value) {
  return absl::StrFormat("%d:%s=%s", key.size(), key, value);
}

std::string OfSeries(const Filter& filter) {
  std::string service = "service = " + Quote(filter.service);
  if (filter.labels.empty()) return service;
  std::string labelled = service;
  for (const auto& [key, value] : filter.labels) {
    absl::StrAppend(&labelled, " AND has(labels, ", Quote(LabelText(key, value)), ")");
  }
  return absl::StrCat(service, " AND series GLOBAL IN (SELECT id FROM label_sets WHERE ", labelled,
                      ")");
}

std::string EndsIn(const Filter& filter) {
  return absl::StrCat(OfSeries(filter), " AND time_ns >= ", filter.since_unix_ns, " AND time_ns < ",
                      filter.until_unix_ns);
}

std::string Overlaps(const Filter& filter) {
  return absl::StrCat(OfSeries(filter), " AND time_ns >= ", filter.since_unix_ns,
                      " AND start_ns < ", filter.until_unix_ns);
}

}  // namespace frametap::clickhouse
