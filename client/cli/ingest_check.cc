// What `frametap attach` asks first, since its uplink has nowhere to complain but a log.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/query.h"
#include "proto/wire/token_list.h"

namespace frametap::cli {

absl::Status CheckIngest(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Options options, OptionsOf(arguments));
  FRAMETAP_ASSIGN(const Client client,
                  Client::Connect(options.collector, Credentials::Of(options), absl::Seconds(3)));
  const absl::StatusOr<v1::GetStatusResponse> status = client.GetStatus();
  if (absl::IsUnavailable(status.status()) || absl::IsDeadlineExceeded(status.status())) {
    Remark(absl::StrCat("Data will wait until the collector answers: ", status.status().message(),
                        "."));
    return absl::OkStatus();
  }
  FRAMETAP_TRY(status.status());
  if (std::ranges::count(status->roles(), RoleName(Role::kIngest)) != 0) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "the token '", status->caller(), "' may not send data, which takes the role ingest. Attach ",
      "with a service's, as in --config service/frametap.toml"));
}

}  // namespace frametap::cli
