#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/query.h"

namespace frametap::cli {

absl::Status Dashboard(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  const std::string& collector = client.address();
  const bool is_on_this_host = collector.empty() || absl::StartsWith(collector, "unix:");
  v1::OpenDashboardRequest request;
  request.set_start(is_on_this_host);
  request.set_port(arguments.dashboard_port);
  FRAMETAP_ASSIGN(v1::OpenDashboardResponse dashboard, client.OpenDashboard(request));
  if (dashboard.host().empty()) {
    dashboard.set_host(is_on_this_host ? "localhost" : collector.substr(0, collector.rfind(':')));
  }
  // A browser sends nobody the fragment, and the page takes it out of the address at once.
  PrintLine(absl::StrCat(dashboard.tls() ? "https://" : "http://", dashboard.host(), ":",
                         dashboard.port(), "/#token=", dashboard.token()));
  FRAMETAP_TRY(FlushStdout());
  Remark("This address signs you in for 12 hours, so keep it to yourself. Share the page's links.");
  return absl::OkStatus();
}

}  // namespace frametap::cli
