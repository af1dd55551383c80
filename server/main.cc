#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "proto/host/descriptor.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/wire/local_collector.h"
#include "server/daemon.h"
#include "server/listen_address.h"

namespace frametap {
namespace {

int Main(int argc, char** argv) {
  CLI::App app("Frametap's collector: stores what agents send, and answers queries.", "frametapd");
  app.footer(
      "Example:\n  frametapd --listen 127.0.0.1:7477 --store /var/lib/frametap/store.sqlite");
  app.set_version_flag("--version", "frametapd " FRAMETAP_VERSION);
  DaemonOptions options;
  std::string home;
  app.add_option("--listen", options.listen,
                 "Also listen on unix:PATH, or on a loopback HOST:PORT, which every user of this "
                 "host can reach. May be repeated")
      ->type_name("ADDRESS")
      ->check([](const std::string& address) {
        return std::string(CheckListenAddress(address).message());
      });
  app.add_option("--store", options.store, "The SQLite file. Default: store.sqlite in the home")
      ->type_name("FILE");
  app.add_option("--home", home, "The folder to serve. Default: FRAMETAP_HOME")->type_name("DIR");
  app.add_flag(kDetachedFlag, options.log_to_home)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!home.empty()) setenv(kHomeVariable, home.c_str(), 1);
  // SQLite gives names such as `:memory:` a meaning of their own.
  if (!options.store.empty()) options.store = std::filesystem::absolute(options.store);

  Descriptor starter(options.log_to_home ? kPassedDescriptor : -1);
  const auto tell_starter = [&starter](std::string_view text) {
    // If the starter has gone, nobody needs to know.
    if (starter) std::ignore = write(starter.get(), text.data(), text.size());
    starter = Descriptor();
  };
  const absl::Status status = RunDaemon(options, [&] { tell_starter(kCollectorReady); });
  if (status.ok()) return 0;
  tell_starter(std::string(status.message()));
  std::cerr << "frametapd: " << status.message() << '\n';
  return 1;
}

}  // namespace
}  // namespace frametap

int main(int argc, char** argv) { return frametap::Main(argc, argv); }
