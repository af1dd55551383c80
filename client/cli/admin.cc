// The commands that are about the collector itself.
#include "client/cli/output_file.h"
#include "client/cli/private_file.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

template <typename File>
absl::StatusOr<v1::BackupSummary> ReceiveBackup(const Client& client, File& file) {
  return client.Backup([&file](const std::string& piece) { return file.Write(piece); });
}

}  // namespace

absl::Status Audit(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const v1::Selection selection, SelectionOf(arguments));
  v1::ListAuditEntriesRequest request;
  request.set_service(selection.service());
  request.set_since_unix_ns(selection.since_unix_ns());
  request.set_until_unix_ns(selection.until_unix_ns());
  request.set_limit(LimitOf(arguments, 50));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::ListAuditEntriesResponse response, client.ListAuditEntries(request));

  Table table({"TIME", "CALLER", "ACTION", "SERVICE", "ID", "DETAIL"});
  for (const v1::AuditEntry& entry : response.entries()) {
    const std::string id = entry.id() == 0 ? "" : IdText(entry.id());
    if (arguments.json) {
      PrintRow(JsonObject()
                   .Add("unix_ns", entry.unix_ns())
                   .Add("caller", entry.caller())
                   .Add("peer", entry.peer())
                   .Add("action", entry.action())
                   .Add("service", entry.service())
                   .Add("id", id)
                   .Add("detail", entry.detail())
                   .Add("failure", entry.failure()));
    } else {
      table.Add({TimeText(entry.unix_ns()), entry.caller(), entry.action(), entry.service(), id,
                 entry.detail() + (entry.failure().empty() ? "" : " (" + entry.failure() + ")")});
    }
  }
  if (response.entries().empty()) {
    Note(arguments, "The audit log has no such entry.");
  } else if (!arguments.json) {
    Print(table.Text());
  }
  if (response.more()) Note(arguments, "There are earlier entries: see --limit and --until.");
  return absl::OkStatus();
}

absl::Status Backup(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  if (arguments.output == "-") {
    OutputFile output("-");
    return ReceiveBackup(client, output).status();
  }
  PrivateFile file(arguments.output);
  FRAMETAP_TRY(file.Write({}));
  FRAMETAP_ASSIGN(const v1::BackupSummary summary, ReceiveBackup(client, file));
  FRAMETAP_TRY(file.Finish());
  PrintLine("Wrote " + BytesText(summary.bytes()) + " to " + arguments.output +
            ". `frametapd --store` serves it.");
  return absl::OkStatus();
}

absl::Status Metrics(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::GetMetricsResponse response, client.GetMetrics());
  Print(response.text());
  return absl::OkStatus();
}

}  // namespace frametap::cli
