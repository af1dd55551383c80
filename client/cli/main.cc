// The command line of every command that talks to a collector.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <string>

#include "absl/strings/str_split.h"
#include "client/cli/arguments.h"
#include "client/cli/launcher/commands.h"
#include "client/cli/text.h"
#include "proto/model/option_table.h"
#include "proto/model/suggest.h"
#include "proto/model/utf8.h"

namespace frametap::cli {
namespace {

using launcher::kExitFailed;
using launcher::kExitUsage;

constexpr const char* kTargetHelp = "A function's full name, a glob of that, or file.py:LINE";

class CommandLine {
 public:
  CommandLine() {
    app_.footer(
        "Example:\n  frametap run --service shop -- gunicorn shop:app\n  frametap top shop\n\n"
        "`frametap COMMAND --help` says more.");
    app_.set_version_flag("--version", "frametap " FRAMETAP_VERSION);
    app_.require_subcommand(0, 1);
    // The launcher carries these out. They are here to be listed and suggested.
    for (const launcher::Command& command : launcher::kCommands) {
      app_.add_subcommand(std::string(command.name), std::string(command.summary));
    }
    DeclareProfileCommands();
    DeclareProbeCommands();
    DeclareSnapshotCommands();
    DeclareRecordingCommands();
    DeclareAccessCommands();
    DeclareOperatingCommands();
    DeclareDashboard();
    Declare("stop", Stop, "Stop the local collector; its data stays", "stop");
  }

  int Run(int argc, char** argv) {
    for (int index = 1; index < argc; ++index) {
      if (!IsUtf8(argv[index])) return Refuse(std::string(argv[index]) + " is not UTF-8");
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      return Refuse(Diagnose(error));
    }
    if (action_ == nullptr) {
      std::fputs(app_.help().c_str(), stderr);
      return kExitUsage;
    }
    absl::Status status = action_(arguments_);
    status.Update(FlushStdout());
    if (status.ok()) return 0;
    Complain(std::string(status.message()));
    return absl::IsInvalidArgument(status) ? kExitUsage : kExitFailed;
  }

 private:
  using Action = absl::Status (*)(const Arguments&);

  void DeclareProfileCommands() {
    CLI::App& ps = DeclareQuery("ps", Ps, "List services and processes", "ps --since 1d");
    ps.add_option("SERVICE", arguments_.service, "Only this service");
    AddSelection(ps, "Show at most N processes");

    CLI::App& top = DeclareQuery("top", Top, "Show calls, errors and times by function",
                                 "top shop --since 10m --sort self");
    AddService(top);
    AddSelection(top, "Show N functions; 0 is all. Default: 20, or all with --json");
    top.add_option("--sort", arguments_.sort,
                   "total, self, calls, errors, awaited, p50 or p99. Default: total, or self with "
                   "--baseline")
        ->type_name("COLUMN");
    AddBaseline(top);

    CLI::App& flame = DeclareQuery("flame", Flame, "Show the call tree, or draw its flame graph",
                                   "flame shop -o flame.svg");
    AddService(flame);
    AddSelection(flame,
                 "Show N nodes, with the rest as (other); 0 is all. Default: 100, 5000 with -o, "
                 "or all with --json");
    AddOutput(flame, "Write an SVG flame graph")->excludes("--json");
    AddBaseline(flame);
    flame.add_flag("--own", arguments_.own_code,
                   "Give the time of libraries to the application's code that called them");
    flame
        .add_option("--app", arguments_.packages,
                    "With --own, keep this installed package too. May be repeated")
        ->type_name("PACKAGE")
        ->allow_extra_args(false)
        ->needs("--own");

    CLI::App& function = DeclareQuery("function", Function,
                                      "Show one function over time, with its callers and callees",
                                      "function shop shop.views.checkout --since 6h");
    AddService(function);
    function.add_option("NAME", arguments_.target, "A name from `frametap top`")->required();
    AddSelection(function, "Cut the range into at most N steps. Default: 15, or 60 with --json");
  }

  void DeclareProbeCommands() {
    CLI::App& watch =
        DeclareQuery("watch", Watch, "Capture calls of a running service as they come",
                     "watch shop shop.pricing.total --when 'order.total < 0' --lines");
    AddProbe(watch, kTargetHelp);
    watch.add_flag("--lines", arguments_.lines, "Show each line that runs, and what it changes");

    CLI::App& trace =
        DeclareQuery("trace", Trace, "Show the timed call tree under each call as it comes",
                     "trace shop shop.views.checkout --over 10ms --hits 1");
    AddProbe(trace, "A function's full name, or a glob of that");
    trace.add_option("--over", arguments_.over, "Only calls that take longer")
        ->type_name("DURATION");
    trace.add_flag("--c-calls", arguments_.c_calls, "Show calls of C functions too");

    CLI::App& probes = DeclareQuery(
        "probes", Probes, "List probes, with their state and why they are silent", "probes shop");
    probes.add_option("SERVICE", arguments_.service, "Only this service");
    CLI::App& remove = *probes.add_subcommand("rm", "End a probe; its snapshots stay");
    remove.add_option("ID", arguments_.probe_id, "An id from `frametap probes`")->required();
    remove.fallthrough()->footer("Example:\n  frametap probes rm 5f0c2a9e41b7");
    probes.callback([this, &remove] { action_ = remove.parsed() ? RemoveProbe : Probes; });

    AddService(DeclareQuery("pause", Pause, "Turn off every hook in a service", "pause shop"));
    AddService(DeclareQuery("resume", Resume, "Turn them on again", "resume shop"));
  }

  void DeclareSnapshotCommands() {
    CLI::App& snapshots =
        DeclareQuery("snapshots", Snapshots, "Show captured calls with their values, latest first",
                     "snapshots shop 'shop.checkout.*' --limit 3");
    AddService(snapshots);
    snapshots.add_option("TARGET", arguments_.target, kTargetHelp);
    AddCondition(snapshots, "--where");
    snapshots.add_option("--probe", arguments_.probe_id, "Only this probe's")->type_name("ID");
    snapshots.add_flag("--errors", arguments_.errors, "Those of exceptions, in place of probes'")
        ->excludes("--probe");
    snapshots
        .add_option("--group-by", arguments_.path,
                    "Count them by their value at a path, or its len() or type()")
        ->type_name("PATH");
    snapshots.add_option("--page", arguments_.page, "Go on where the same command stopped")
        ->type_name("TOKEN");
    AddSelection(snapshots,
                 "Show N; 0 is all. Default: 5 snapshots or 20 groups, or all with --json");

    CLI::App& show = DeclareQuery("show", Show, "Show all of one snapshot, or one value in it",
                                  "show 7k2m9xq4c1bz0 'order.items[0]'");
    show.add_option("ID", arguments_.snapshot_id, "An id from `frametap snapshots`")->required();
    show.add_option("PATH", arguments_.path, "An access path");

    CLI::App& diff = DeclareQuery("diff", Diff, "List every path at which two snapshots differ",
                                  "diff 7k2m9xq4c1bz0 7k2m9xq4c1bz1");
    diff.add_option("ID", arguments_.snapshot_id, "An id from `frametap snapshots`")->required();
    diff.add_option("OTHER", arguments_.other_snapshot_id, "Another")->required();

    CLI::App& explain = DeclareQuery(
        "explain", Explain, "Find the values that set failed or slow calls apart from the rest",
        "explain shop shop.pricing.checkout --failed");
    AddService(explain);
    explain.add_option("TARGET", arguments_.target, "A function's full name, or file.py:LINE")
        ->required();
    explain.add_flag("--failed", arguments_.failed, "The calls that raise");
    explain.add_option("--over", arguments_.over, "The calls that take longer")
        ->type_name("DURATION");
    explain.add_option("--where", arguments_.condition, "The calls for which this holds")
        ->type_name("EXPR");
    explain
        .add_option("--for", arguments_.ttl,
                    "If stored snapshots are too few, probe for at most this long; 0s is never. "
                    "Default: 30s")
        ->type_name("DURATION");
    AddCapture(explain);
    AddSelection(explain, "Show at most N findings. Default: 10");

    CLI::App& errors = DeclareQuery(
        "errors", Errors, "Show exceptions, swallowed ones too, with their origin and locals",
        "errors shop --since 10m");
    AddService(errors);
    AddSelection(errors, "Show N groups; 0 is all. Default: 10, or all with --json");

    CLI::App& crashes = DeclareQuery(
        "crashes", Crashes, "Show processes that died, with their last stack, calls and values",
        "crashes shop --since 1d");
    AddService(crashes);
    AddSelection(crashes, "Show N crashes; 0 is all. Default: 3, or all with --json");
    crashes.add_flag("--full", arguments_.full, "Show every value, call and thread");
  }

  void DeclareDashboard() {
    CLI::App& dashboard = Declare("dashboard", Dashboard,
                                  "Print an address that opens the dashboard and signs you in",
                                  "dashboard --port 7478");
    dashboard
        .add_option("--port", arguments_.dashboard_port,
                    "The loopback port for a local collector to open. Default: any")
        ->type_name("PORT");
    AddConnection(dashboard);
  }

  void DeclareRecordingCommands() {
    CLI::App& record = DeclareQuery("record", Record, "Record every event of a service for a while",
                                    "record shop --for 2s");
    AddService(record);
    record.add_option("--for", arguments_.duration, "How long. Default: 5s")->type_name("DURATION");
    AddLabels(record);

    CLI::App& exporter = DeclareQuery("export", Export, "Write calls in another tool's format",
                                      "export shop --format perfetto -o trace.pftrace");
    AddService(exporter);
    exporter
        .add_option(
            "--format", arguments_.format,
            "perfetto (the default) or otlp, for a recording; pprof or folded, for the call tree")
        ->type_name("FORMAT");
    AddOutput(exporter, "The file to write")->required();
    exporter
        .add_option("--recording", arguments_.recording,
                    "Default: the latest, or all in the range if one is given")
        ->type_name("ID");
    AddRange(exporter);
    AddLabels(exporter);
  }

  void DeclareAccessCommands() {
    CLI::App& setup =
        Declare("setup", Setup, "Make the certificates and tokens for a shared collector",
                "setup /etc/frametap --host collector.internal");
    setup.add_option("DIR", arguments_.folder, "A new or empty folder for them")->required();
    setup
        .add_option("--host", arguments_.hosts,
                    "A name or IP address of the collector. May be repeated. Default: this host")
        ->type_name("HOST")
        ->allow_extra_args(false);
    setup.add_option("--port", arguments_.port, "Default: 7477")
        ->type_name("N")
        ->check(CLI::Range(1, 65535).description(""));
    setup.add_flag("--mutual", arguments_.mutual, "Have clients show a certificate too");

    CLI::App& token = Declare("token", ListTokens, "List, add or revoke a collector's tokens",
                              "token add ana --role probe > ana.token");
    token.add_option("--tokens", arguments_.tokens, "The collector's file. Default: the home's")
        ->type_name("FILE");
    token.add_flag("--json", arguments_.json, "Print one JSON object a line");
    CLI::App& add = *token.add_subcommand("add", "Print a new token, which works at once");
    add.add_option("NAME", arguments_.token_name, "Whose it is, for the audit log")->required();
    add.add_option("--role", arguments_.roles, "ingest, metrics, read, probe or admin")
        ->type_name("ROLE")
        ->allow_extra_args(false)
        ->required();
    CLI::App& remove = *token.add_subcommand("rm", "Revoke a token, and end its calls");
    remove.alias("revoke")->add_option("NAME", arguments_.token_name, "Its name")->required();
    token.add_subcommand("list", "List them; the default");
    for (CLI::App* each : token.get_subcommands({})) each->fallthrough();
    token.callback([this, &add, &remove] {
      action_ = add.parsed() ? AddToken : remove.parsed() ? RemoveToken : ListTokens;
    });

    CLI::App& audit = DeclareQuery("audit", Audit, "Show who probed, recorded or paused what",
                                   "audit shop --since 7d");
    audit.add_option("SERVICE", arguments_.service, "Only this service");
    audit.add_option("--since", arguments_.since, "Such as 7d or '2027-01-02 15:04'")
        ->type_name("TIME");
    audit.add_option("--until", arguments_.until, "In the same form")->type_name("TIME");
    audit
        .add_option("--limit", arguments_.limit,
                    "Show the latest N; 0 is all. Default: 50, or all with --json")
        ->type_name("N");
  }

  void DeclareOperatingCommands() {
    DeclareQuery("doctor", Doctor, "Find out why there is no data", "doctor shop")
        .add_option("SERVICE", arguments_.service, "The service that you expect to see");
    CLI::App& backup = Declare("backup", Backup, "Copy the store while the collector runs",
                               "backup -o backup.sqlite");
    AddOutput(backup, "The file to write")->required();
    AddConnection(backup);
    AddConnection(
        Declare("metrics", Metrics, "Print the collector's Prometheus metrics", "metrics"));
  }

  CLI::App& Declare(const char* name, Action action, const char* summary, const char* example) {
    CLI::App* command = app_.add_subcommand(name, summary);
    command->footer(std::string("Example:\n  frametap ") + example);
    return *command->callback([this, action] { action_ = action; });
  }

  CLI::App& DeclareQuery(const char* name, Action action, const char* summary,
                         const char* example) {
    CLI::App& command = Declare(name, action, summary, example);
    command.add_flag("--json", arguments_.json, "Print one JSON object a line; notes go to stderr");
    AddConnection(command);
    return command;
  }

  void AddConnection(CLI::App& command) {
    for (const char* name : {"collector", "token_file", "tls_ca", "tls_cert", "tls_key"}) {
      const OptionSpec& spec = *FindOption(name);
      command.add_option(spec.Flag(), arguments_.connection[name], std::string(spec.doc))
          ->type_name(std::string(spec.rule.placeholder))
          ->group("Connection (also FRAMETAP_* variables and frametap.toml)");
    }
  }

  void AddService(CLI::App& command) {
    command.add_option("SERVICE", arguments_.service, "A name from `frametap ps`")->required();
  }

  void AddCondition(CLI::App& command, const char* flag) {
    command.add_option(flag, arguments_.condition, "Only calls for which this holds")
        ->type_name("EXPR");
  }

  void AddCapture(CLI::App& command) {
    command
        .add_option("--capture", arguments_.capture,
                    "Capture it even below the depth. May be repeated")
        ->type_name("PATH")
        ->allow_extra_args(false);
  }

  void AddBaseline(CLI::App& command) {
    command
        .add_option("--baseline", arguments_.baseline,
                    "Compare with a label (KEY=VALUE, or a version alone), a range (2h..1h), or "
                    "the same range so much earlier (1d)")
        ->type_name("WHAT")
        ->allow_extra_args(false);
  }

  void AddProbe(CLI::App& command, const char* target_help) {
    AddService(command);
    command.add_option("TARGET", arguments_.target, target_help)->required();
    AddCondition(command, "--when");
    AddCapture(command);
    command
        .add_option("--hits", arguments_.hits,
                    "End after N in all; 0 is no limit. Default: none, or 100 with --background")
        ->type_name("N");
    command
        .add_option("--ttl", arguments_.ttl,
                    "End after this long. Default: 7d, or 10m with --background")
        ->type_name("DURATION");
    command
        .add_option("--rate", arguments_.rate,
                    "At most N hits a second in each process. Default: the service's watch_rate")
        ->type_name("N");
    command.add_flag("--background", arguments_.background,
                     "Print the probe's id and leave it armed");
    AddLabels(command);
  }

  void AddRange(CLI::App& command) {
    command
        .add_option("--since", arguments_.since, "Such as 15m or '2027-01-02 15:04'. Default: 1h")
        ->type_name("TIME");
    command.add_option("--until", arguments_.until, "In the same form. Default: no end")
        ->type_name("TIME");
  }

  void AddLabels(CLI::App& command) {
    command.add_option("--label", arguments_.labels, "Only processes with it. May be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  void AddSelection(CLI::App& command, const char* limit_help) {
    AddRange(command);
    AddLabels(command);
    command.add_option("--limit", arguments_.limit, limit_help)->type_name("N");
  }

  CLI::Option* AddOutput(CLI::App& command, const char* help) {
    return command
        .add_option("-o,--output", arguments_.output, std::string(help) + "; - is stdout")
        ->type_name("FILE");
  }

  // Names the first word that was not understood, with the names near it.
  std::string Diagnose(const CLI::ParseError& error) const {
    const std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
    if (extras.empty()) return error.what();
    const std::string word = extras.front().substr(0, extras.front().find('='));
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    std::vector<std::string> known;
    if (chosen.empty()) {
      for (const CLI::App* command : app_.get_subcommands({})) known.push_back(command->get_name());
    } else if (word.starts_with('-')) {
      for (const CLI::Option* option : chosen[0]->get_options()) {
        if (option->nonpositional()) known.push_back(option->get_name());
      }
    }
    if (!app_.remaining().empty() && !chosen.empty()) {
      return "'" + word + "' must come after the command";
    }
    const std::string near = DidYouMean(word, known);
    return (chosen.empty() ? "unknown command '" : "unexpected '") + word + "'" +
           (near.empty() ? "" : "; " + near);
  }

  static void Complain(const std::string& message) {
    // A caret under a condition takes a line of its own.
    const char* margin = "frametap: ";
    for (const absl::string_view line : absl::StrSplit(message, '\n', absl::SkipEmpty())) {
      std::fprintf(stderr, "%s%s\n", margin, Printable({line.data(), line.size()}).c_str());
      margin = "  ";
    }
  }

  int Refuse(const std::string& problem) const {
    Complain(problem);
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    std::fprintf(stderr, "See `frametap %s--help`.\n",
                 chosen.empty() ? "" : (chosen[0]->get_name() + " ").c_str());
    return kExitUsage;
  }

  CLI::App app_{"Frametap shows what running Python services are doing.", "frametap"};
  Arguments arguments_;
  Action action_ = nullptr;
};

}  // namespace
}  // namespace frametap::cli

int main(int argc, char** argv) { return frametap::cli::CommandLine().Run(argc, argv); }
