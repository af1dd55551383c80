#include "server/store/clickhouse/address.h"

#include <regex>

#include "absl/strings/str_split.h"

namespace frametap::clickhouse {

absl::StatusOr<Address> ParseAddress(const std::string& url) {
  const std::regex with_password("^[a-z]+://[^/@]*:.*@|[?&]password=");
  const std::regex form(R"(clickhouse(s)?://(?:([\w.-]+)@)?(?:([\w.-]+)|\[([\da-fA-F:.]+)\]))"
                        R"((?::(\d{1,5}))?(?:/([\w-]*)/?)?(?:\?([\w=&.-]*))?)");
  constexpr size_t kMaxLength = 1000;
  if (url.size() <= kMaxLength && std::regex_search(url, with_password)) {
    return absl::InvalidArgumentError(
        "--store must not hold a password, which `ps` would show. Use --store-password-file");
  }
  std::smatch parts;
  if (url.size() > kMaxLength || !std::regex_match(url, parts, form)) {
    return absl::InvalidArgumentError(
        "--store takes a file, or clickhouse://USER@HOST:8123/DATABASE?cluster=NAME");
  }
  Address address{.tls = parts[1].matched, .host = parts[parts[3].matched ? 3 : 4]};
  if (parts[2].matched) address.user = parts[2];
  address.port = parts[5].matched ? std::stoi(parts[5]) : (address.tls ? 8443 : 8123);
  if (parts[6].length() > 0) address.database = parts[6];
  for (const auto option : absl::StrSplit(parts[7].str(), '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> setting = absl::StrSplit(option, '=');
    const auto& [name, value] = setting;
    if (name == "cluster" && !value.empty()) {
      address.cluster = value;
    } else if (name == "replicated" && (value == "1" || value == "true")) {
      address.replicated = true;
    } else if (name != "replicated" || (value != "0" && value != "false")) {
      return absl::InvalidArgumentError("--store cannot take '" + std::string(option) +
                                        "'. Its options are cluster=NAME and replicated=1");
    }
  }
  if (address.replicated && address.cluster.empty()) {
    return absl::InvalidArgumentError("--store needs cluster=NAME beside replicated=1");
  }
  return address;
}

}  // namespace frametap::clickhouse
