// `frametap token`: edits the file, which a collector reads again whenever it changes.
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/arguments.h"
#include "client/cli/private_file.h"
#include "client/cli/text.h"
#include "proto/host/home.h"
#include "proto/model/suggest.h"
#include "proto/wire/credentials.h"
#include "proto/wire/status.h"
#include "proto/wire/token_list.h"

namespace frametap::cli {
namespace {

struct TokenFile {
  std::string path;
  Descriptor lock;  // On its folder, since the file itself is replaced.
  std::string text;
  TokenList list;
};

absl::StatusOr<TokenFile> OpenTokenFile(const Arguments& arguments) {
  TokenFile file{.path = arguments.tokens};
  if (file.path.empty()) {
    if (const std::string problem = PrepareHome(); !problem.empty()) {
      return absl::FailedPreconditionError(problem);
    }
    file.path = HomeFile(kTokenListFile);
  }
  std::error_code error;
  const std::string folder = std::filesystem::absolute(file.path, error).parent_path();
  file.lock = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!file.lock || flock(file.lock.get(), LOCK_EX) != 0) {
    return absl::ErrnoToStatus(errno, "cannot open " + folder);
  }
  if (std::filesystem::exists(file.path, error) || error) {
    FRAMETAP_ASSIGN(file.text, ReadSmallFile(file.path, "the tokens in"));
  }
  file.list = TokenList::Parse(file.text, file.path);
  return file;
}

}  // namespace

absl::Status AddToken(const Arguments& arguments) {
  const std::string& name = arguments.token_name;
  FRAMETAP_TRY(CheckTokenName(name));
  FRAMETAP_ASSIGN(const Roles roles, Roles::Parse(absl::StrJoin(arguments.roles, ",")));
  FRAMETAP_ASSIGN(TokenFile file, OpenTokenFile(arguments));
  if (std::ranges::count(file.list.entries, name, &TokenEntry::name) != 0) {
    return absl::AlreadyExistsError(absl::StrCat(file.path, " has a token named '", name,
                                                 "'. Choose another name, or revoke that one"));
  }
  FRAMETAP_ASSIGN(const std::string token, NewToken());
  if (!file.text.empty() && !file.text.ends_with('\n')) file.text += '\n';
  file.text += TokenEntry{name, roles, DigestOf(token)}.Line();
  FRAMETAP_TRY(TokenList::Parse(file.text, file.path).first_fault);
  FRAMETAP_TRY(WritePrivateFile(file.path, file.text));
  arguments.json
      ? PrintRow(JsonObject().Add("name", name).Add("roles", roles.Text()).Add("token", token))
      : PrintLine(token);
  Remark(absl::StrCat("Added '", name, "' to ", file.path,
                      ", which keeps only a hash: the token cannot be shown again."));
  return absl::OkStatus();
}

absl::Status RemoveToken(const Arguments& arguments) {
  const std::string& name = arguments.token_name;
  FRAMETAP_TRY(CheckTokenName(name));
  FRAMETAP_ASSIGN(TokenFile file, OpenTokenFile(arguments));
  // A second line of the name would come into force.
  FRAMETAP_TRY(file.list.first_fault);
  std::vector<std::string> names;
  for (const TokenEntry& entry : file.list.entries) names.push_back(entry.name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    const std::string near = DidYouMean(name, names);
    return absl::NotFoundError(
        absl::StrCat(file.path, " has no token named '", name, "'; ",
                     near.empty() ? "--tokens names the collector's file" : near));
  }
  std::vector<std::string> lines = absl::StrSplit(file.text, '\n');
  lines.erase(lines.begin() + file.list.lines[found - names.begin()] - 1);
  FRAMETAP_TRY(WritePrivateFile(file.path, absl::StrJoin(lines, "\n")));
  PrintLine("Revoked '" + name + "'.");
  return absl::OkStatus();
}

absl::Status ListTokens(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const TokenFile file, OpenTokenFile(arguments));
  Table table({"NAME", "ROLES"});
  for (const TokenEntry& entry : file.list.entries) {
    arguments.json ? PrintRow(JsonObject().Add("name", entry.name).Add("roles", entry.roles.Text()))
                   : table.Add({entry.name, entry.roles.Text()});
  }
  if (file.list.entries.empty()) {
    Remark("No tokens in " + file.path + ". `frametap token add NAME --role ROLE` makes one.");
  } else if (!arguments.json) {
    Print(table.Text());
  }
  return file.list.first_fault;
}

}  // namespace frametap::cli
