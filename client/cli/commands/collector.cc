// The commands that set up, secure and look after a collector.
#include "client/cli/commands/parameters.h"

namespace frametap::cli {
namespace {

Command DashboardCommand(Arguments& to) {
  const Parameters own = {{"--port", "PORT", &to.dashboard_port,
                           "The loopback port for a local collector to open. Default: any"}};
  return {"dashboard", Dashboard, "Print an address that opens the dashboard and signs you in",
          "frametap dashboard", own + Connection(to)};
}

Command DoctorCommand(Arguments& to) {
  const Parameters own = {{"SERVICE", "", &to.service, "The service that you expect to see"}};
  return {"doctor", Doctor, "Find out why there is no data", "frametap doctor shop",
          own + Query(to)};
}

Command SetupCommand(Arguments& to) {
  return {"setup",
          Setup,
          "Make the certificates and tokens for a shared collector",
          "frametap setup credentials --host collector.internal",
          {Parameter{"DIR", "", &to.folder, "A new or empty folder for them"}.Required(),
           {"--host", "HOST", &to.hosts,
            "A name or IP address of the collector. May be repeated. Default: this host"},
           {"--port", "PORT", &to.port, "The collector's. Default: 7477"},
           {"--mutual", "", &to.mutual, "Have clients show a certificate too"}}};
}

Command TokenCommand(Arguments& to) {
  const Command add = {
      "add",
      AddToken,
      "Print a new token, which works at once",
      "frametap token add on-call --role probe > on-call.token",
      {Parameter{"NAME", "", &to.token_name, "Whose it is, for the audit log"}.Required(),
       Parameter{"--role",
                 "ROLE",
                 &to.roles,
                 "ingest, metrics, read, probe or admin",
                 {"ingest", "metrics", "read", "probe", "admin"}}
           .Required()}};
  const Command remove = {
      .name = "rm",
      .action = RemoveToken,
      .summary = "Revoke a token, and end its calls",
      .example = "frametap token rm on-call",
      .parameters = {Parameter{"NAME", "", &to.token_name, "Its name"}.Required()},
      .alias = "revoke"};
  return {"token",
          ListTokens,
          "List, add or revoke a collector's tokens",
          add.example,
          {{"--tokens", "FILE", &to.tokens, "The collector's file. Default: the home's"},
           {"--json", "", &to.json, "Print one JSON object a line"}},
          {add, remove, {"list", ListTokens, "List them; the default", "frametap token list"}}};
}

Command AuditCommand(Arguments& to) {
  const Parameters own = {
      AnyService(to),
      {"--since", "TIME", &to.since, "Such as 7d or '2027-01-02 15:04'"},
      {"--until", "TIME", &to.until, "In the same form"},
      {"--limit", "N", &to.limit, "Show the latest N; 0 is all. Default: 50, or all with --json"}};
  return {"audit", Audit, "Show who probed, recorded or paused what",
          "frametap audit shop --since 7d", own + Query(to)};
}

}  // namespace

Commands CollectorCommands(Arguments& arguments) {
  return {
      DashboardCommand(arguments),
      DoctorCommand(arguments),
      SetupCommand(arguments),
      TokenCommand(arguments),
      AuditCommand(arguments),
      {"backup", Backup, "Copy the store while the collector runs",
       "frametap backup -o backup.sqlite",
       Parameters{Output(arguments, "The file to write").Required()} + Connection(arguments)},
      {"metrics", Metrics, "Print the collector's Prometheus metrics", "frametap metrics",
       Connection(arguments)},
      {"stop", Stop, "Stop the local collector; its data stays", "frametap stop"},
  };
}

}  // namespace frametap::cli
