// `frametap setup`: a folder for the collector, and one for each kind of client, to be copied
// whole.
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/arguments.h"
#include "client/cli/certificates.h"
#include "client/cli/private_file.h"
#include "client/cli/text.h"
#include "proto/wire/address.h"
#include "proto/wire/status.h"
#include "proto/wire/token_list.h"

namespace frametap::cli {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

constexpr std::array<std::pair<const char*, Role>, 2> kClients = {
    {{"service", Role::kIngest}, {"engineer", Role::kProbe}}};

bool HasOnly(const std::string& text, std::string_view marks) {
  return std::ranges::all_of(
      text, [marks](char c) { return absl::ascii_isalnum(c) || marks.contains(c); });
}

std::string ForShell(const std::string& word) {
  if (HasOnly(word, "/._-:")) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

// The first is the one that clients use.
absl::StatusOr<std::vector<std::string>> HostsOf(const Arguments& arguments) {
  std::vector<std::string> hosts = arguments.hosts;
  if (utsname system{}; hosts.empty() && uname(&system) == 0) hosts.emplace_back(system.nodename);
  for (const std::string& host : hosts) {
    if (host == "0.0.0.0" || host == "::" || host.empty() || host.size() > 253 ||
        !(IsIpAddress(host) || HasOnly(host, "._-"))) {
      return absl::InvalidArgumentError("--host '" + host +
                                        "' is not a name or IP address that clients can use. Give "
                                        "one such as collector.internal, with no port");
    }
  }
  for (const char* own : {"localhost", "127.0.0.1", "::1"}) {
    if (std::ranges::count(hosts, own) == 0) hosts.emplace_back(own);
  }
  return hosts;
}

absl::StatusOr<Files> MakeFiles(const std::vector<std::string>& hosts, const std::string& address,
                                bool mutual) {
  FRAMETAP_ASSIGN(const Certificates made,
                  MakeCertificates(hosts, {kClients[0].first, kClients[1].first}));
  Files files = {{"collector/ca.pem", made.authority},
                 {"collector/cert.pem", made.server.certificate},
                 {"collector/key.pem", made.server.key}};
  auto pair = made.clients.begin();
  for (const auto& [name, role] : kClients) {
    const std::string folder = std::string(name) + "/";
    FRAMETAP_ASSIGN(const std::string token, NewToken());
    files["collector/tokens"] += TokenEntry{name, Roles(role), DigestOf(token)}.Line();
    files[folder + "token"] = token + "\n";
    files[folder + "ca.pem"] = made.authority;
    std::string& options = files[folder + "frametap.toml"];
    options = "collector = \"" + address + "\"\ntoken_file = \"token\"\ntls_ca = \"ca.pem\"\n";
    if (mutual) {
      files[folder + "cert.pem"] = pair->certificate;
      files[folder + "key.pem"] = pair->key;
      options += "tls_cert = \"cert.pem\"\ntls_key = \"key.pem\"\n";
    }
    ++pair;
  }
  return files;
}

absl::Status WriteFiles(const fs::path& folder, const Files& files) {
  std::error_code error;
  if (!fs::create_directories(folder, error) && !error && !fs::is_empty(folder, error)) {
    return absl::FailedPreconditionError(folder.string() +
                                         " is not empty, and may hold a set-up that is in use. "
                                         "Name a new folder");
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder.string());
  for (const auto& [name, text] : files) {
    mkdir((folder / name).parent_path().c_str(), S_IRWXU);
    FRAMETAP_TRY(WritePrivateFile(folder / name, text));
  }
  return absl::OkStatus();
}

void PrintCommands(const fs::path& folder, const std::string& listen, bool mutual) {
  const auto path = [&folder](const char* name) { return Printable(ForShell(folder / name)); };
  const std::string tokens = " --tokens " + path("collector/tokens");
  Print(absl::StrCat(
      "Made collector/, service/ and engineer/ in ", path(""), ". Copy each to where it is used,\n",
      "and give it to the user that runs there. The certificates last ", kCertificateDays,
      " days.\n\nThe collector:\n  frametapd --listen ", ForShell(listen), tokens, " --tls-cert ",
      path("collector/cert.pem"), " --tls-key ", path("collector/key.pem"),
      mutual ? " --tls-client-ca " + path("collector/ca.pem") : ""));
  Print(
      absl::StrCat("\n\nA service:\n  FRAMETAP_CONFIG=", path("service/frametap.toml"),
                   " frametap run -- python app.py\n\nAn engineer:\n  FRAMETAP_CONFIG=",
                   path("engineer/frametap.toml"), " frametap ps\n\n",
                   "A token for each engineer's `token` file, so that the audit log names them:\n",
                   "  frametap token add NAME --role probe", tokens, "\n"));
}

}  // namespace

absl::Status Setup(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const std::vector<std::string> hosts, HostsOf(arguments));
  const bool is_ipv6 = hosts[0].contains(':');
  const std::string port = absl::StrCat(":", arguments.port);
  const std::string address = (is_ipv6 ? "[" + hosts[0] + "]" : hosts[0]) + port;
  std::error_code error;
  const fs::path folder = fs::absolute(arguments.folder, error).lexically_normal();
  if (error) return absl::InvalidArgumentError("name a folder for the set-up");
  FRAMETAP_ASSIGN(const Files files, MakeFiles(hosts, address, arguments.mutual));
  FRAMETAP_TRY(WriteFiles(folder, files));
  const std::string any = is_ipv6 ? "[::]" : "0.0.0.0";
  PrintCommands(folder, IsLoopbackAddress(address) ? address : any + port, arguments.mutual);
  return absl::OkStatus();
}

}  // namespace frametap::cli
