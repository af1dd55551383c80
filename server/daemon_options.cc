#include "server/daemon_options.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/model/units.h"
#include "proto/wire/credentials.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

void DeclareAccess(CLI::App& app, DaemonOptions& options) {
  app.add_option("--listen", options.listen,
                 "Also listen on HOST:PORT or unix:PATH, for callers with a token. Beyond loopback "
                 "it takes TLS. May be repeated")
      ->type_name("ADDRESS");
  app.add_option("--http", options.http,
                 "Serve the dashboard and the JSON API on HOST:PORT, on the terms of --listen")
      ->type_name("ADDRESS");
  const auto add_file = [&app](const char* flag, std::string& path, const char* help) {
    app.add_option(flag, path, help)->type_name("FILE")->check(CLI::ExistingFile.description(""));
  };
  AccessFiles& files = options.access;
  add_file("--tokens", files.tokens, "As `frametap token` keeps it. Default: tokens in the home");
  add_file("--tls-cert", files.tls_cert, "The certificate for every port, in PEM form");
  add_file("--tls-key", files.tls_key, "Its private key");
  add_file("--tls-client-ca", files.tls_client_ca, "Ask clients for a certificate from this CA");
}

void DeclareRetention(CLI::App& app, Retention& retention) {
  const auto set_age = [&retention](const std::string& text) {
    retention.age_ns = ParseDuration(text).value_or(std::chrono::nanoseconds()).count();
    if (retention.age_ns >= 60'000'000'000) return;
    throw CLI::ValidationError("--keep", "give a duration of a minute or more, such as 30d");
  };
  const auto set_size = [&retention](const std::string& text) {
    retention.bytes = ParseSize(text).value_or(0);
    if (retention.bytes >= uint64_t{16} << 20) return;
    throw CLI::ValidationError("--max-size", "give a size of 16MB or more, such as 50GB");
  };
  set_size("8GB");
  app.add_option_function<std::string>("--keep", set_age, "How long data is kept")
      ->type_name("DURATION")
      ->default_str("14d")
      ->force_callback();
  app.add_option_function<std::string>("--max-size", set_size, "Keep the store smaller than this")
      ->type_name("SIZE")
      ->default_str("8GB");
}

void DeclareStore(CLI::App& app, DaemonOptions& options) {
  app.add_option("--store", options.store,
                 "A SQLite file, or clickhouse://USER@HOST:8123/DATABASE?cluster=NAME. Default: "
                 "store.sqlite in the home")
      ->type_name("FILE|URL");
  app.add_option("--store-password-file", options.password_file,
                 "Holds the ClickHouse user's password")
      ->type_name("FILE");
  app.add_option("--copy-from", options.copy_from,
                 "Copy this SQLite store into ClickHouse, and exit")
      ->type_name("FILE")
      ->check(CLI::ExistingFile.description(""));
}

}  // namespace

void DeclareFlags(CLI::App& app, DaemonOptions& options) {
  DeclareAccess(app, options);
  DeclareRetention(app, options.retention);
  DeclareStore(app, options);
  app.add_option("--home", options.home, "The folder to serve. Default: FRAMETAP_HOME")
      ->type_name("DIR");
  app.add_flag_callback(
      "--log-json", [&options] { options.log_format = LogFormat::kJson; },
      "Log JSON objects in place of key=value");
  app.add_flag(kDetachedFlag, options.log_to_home)->group("");
}

absl::Status ResolveStore(const CLI::App& app, DaemonOptions& options) {
  if (!absl::StrContains(options.store, "://")) {
    // SQLite gives names such as `:memory:` a meaning of their own.
    if (!options.store.empty()) options.store = std::filesystem::absolute(options.store);
    if (options.password_file.empty() && options.copy_from.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "--store-password-file and --copy-from need --store clickhouse://...");
  }
  if (app.count("--max-size") > 0) {
    return absl::InvalidArgumentError(
        "ClickHouse has no --max-size. Choose --keep to fit its disks");
  }
  options.retention.bytes = 0;
  FRAMETAP_ASSIGN(clickhouse::Address address, clickhouse::ParseAddress(options.store));
  if (!options.password_file.empty()) {
    FRAMETAP_ASSIGN(address.password,
                    ReadSmallFile(options.password_file, "--store-password-file"));
    absl::StripAsciiWhitespace(&address.password);
  }
  options.cluster = std::move(address);
  return absl::OkStatus();
}

}  // namespace frametap
