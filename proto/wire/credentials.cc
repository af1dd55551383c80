#include "proto/wire/credentials.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/host/descriptor.h"
#include "proto/model/ascii.h"
#include "proto/model/token.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr size_t kMaxFileBytes = size_t{4} << 20;
constexpr size_t kMaxTokenBytes = 256;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

absl::StatusOr<std::string> ReadToken(const Credentials& credentials) {
  const std::string& path = credentials.token_file;
  const char* variable = std::getenv(kTokenVariable);  // NOLINT(concurrency-mt-unsafe)
  std::string text = variable == nullptr ? "" : variable;
  if (!path.empty()) {
    FRAMETAP_ASSIGN(text, ReadSmallFile(path, "token_file"));
  }
  const std::string_view token = ascii::Trim(text);
  if (token.empty() && path.empty()) return "";
  if (token.starts_with(kTokenPrefix) && token.size() <= kMaxTokenBytes &&
      std::ranges::all_of(token, [](char c) { return absl::ascii_isgraph(c); })) {
    return std::string(token);
  }
  return absl::FailedPreconditionError(absl::StrCat(
      path.empty() ? kTokenVariable : path, " must hold a token and nothing else, as `frametap ",
      "token add` prints it: ", std::string(kTokenPrefix), "..."));
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path, const char* what) {
  const auto failure = [&](const std::string& cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read ", what, " ", path, ": ", cause));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  std::string text;
  std::array<char, 4096> piece{};
  while (text.size() <= kMaxFileBytes) {
    const ssize_t size = file ? read(file.get(), piece.data(), piece.size()) : -1;
    if (size < 0) return failure(std::generic_category().message(errno));
    if (size == 0) return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    text.append(piece.data(), size);
  }
  return failure("it is larger than 4MB");
}

}  // namespace frametap
