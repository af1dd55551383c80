#include "client/cli/source_files.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace frametap::cli {
namespace {

constexpr uintmax_t kMaxFileBytes = uintmax_t{2} << 20;
constexpr size_t kMaxLineBytes = 160;

std::vector<std::string> ReadLines(const std::string& file) {
  // A relative path starts at the service's folder, which is not known.
  if (!file.starts_with('/') || !file.ends_with(".py")) return {};
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  // What is not a regular file has the size -1.
  if (real.extension() != ".py" || std::filesystem::file_size(real, error) > kMaxFileBytes)
    return {};
  std::vector<std::string> lines;
  std::ifstream stream(real);
  for (std::string line; std::getline(stream, line);) {
    absl::StripTrailingAsciiWhitespace(&line);
    if (line.size() > kMaxLineBytes) line.replace(kMaxLineBytes, std::string::npos, "...");
    lines.push_back(absl::StrReplaceAll(line, {{"\t", "    "}}));
  }
  return lines;
}

}  // namespace

std::string SourceFiles::Line(const std::string& file, uint32_t line) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (is_new) entry->second = ReadLines(file);
  return line >= 1 && line <= entry->second.size() ? entry->second[line - 1] : "";
}

}  // namespace frametap::cli
