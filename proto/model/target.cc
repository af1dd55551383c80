#include "proto/model/target.h"

#include <fnmatch.h>

#include <charconv>

#include "proto/model/ascii.h"
#include "proto/model/limits.h"

namespace frametap {
namespace {

std::nullopt_t Refuse(std::string_view text, size_t position, std::string_view expected,
                      std::string* error) {
  *error = "bad target '" + ascii::Excerpt(text, 200) + "' at column " +
           std::to_string(position + 1) + ": expected " + std::string(expected);
  return std::nullopt;
}

}  // namespace

std::optional<Target> Target::Parse(std::string_view text, std::string* error) {
  constexpr std::string_view kForms = "package.module.function, a glob of that, or file.py:LINE";
  if (text.empty() || text.size() > kMaxFunctionTextBytes) return Refuse(text, 0, kForms, error);
  Target target;
  const size_t colon = text.rfind(':');
  const std::string_view head = text.substr(0, colon);
  const bool is_file = head.ends_with(".py") || head.ends_with(".pyx") || head.contains('/');
  if (is_file ||
      (colon != std::string_view::npos && text.find_first_of("0123456789", colon) == colon + 1)) {
    const std::string_view digits = text.substr(std::min(head.size() + 1, text.size()));
    const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), target.line_);
    if (failure != std::errc() || end != digits.end() || target.line_ == 0) {
      return Refuse(text, end - text.data(), "a line number, as in pricing.py:42", error);
    }
    if (head.empty()) return Refuse(text, 0, kForms, error);
    target.pattern_ = head.substr(head.starts_with("./") ? 2 : 0);
    return target;
  }

  target.pattern_ = text;
  if (colon != std::string_view::npos) target.pattern_[colon] = '.';  // As in entry points.
  if (target.pattern_.ends_with("()")) target.pattern_.resize(text.size() - 2);
  const std::string& name = target.pattern_;
  for (size_t at = 0; at <= name.size(); ++at) {
    const bool ends_part = at == name.size() || name[at] == '.';
    if (ends_part ? at == 0 || name[at - 1] == '.'
                  : static_cast<unsigned char>(name[at]) <= ' ' ||
                        std::string_view("[](){}\\:,'\"").contains(name[at])) {
      return Refuse(text, at, kForms, error);
    }
  }
  if (!target.is_glob() && !name.contains('.')) {
    return Refuse(text, 0, "the module too, as in __main__." + name + " or *." + name, error);
  }
  return target;
}

bool Target::MatchesName(std::string_view name) const {
  if (line_ != 0) return false;
  constexpr std::string_view kLocals = ".<locals>";
  std::string text(name);
  // Parse has refused `[` and `\`, so only `*` and `?` are special.
  if (fnmatch(pattern_.c_str(), text.c_str(), 0) == 0) return true;
  for (size_t at = 0; (at = text.find(kLocals, at)) != std::string::npos;) {
    text.erase(at, kLocals.size());
  }
  return text.size() != name.size() && fnmatch(pattern_.c_str(), text.c_str(), 0) == 0;
}

bool Target::MatchesFile(std::string_view file) const {
  if (line_ == 0 || !file.ends_with(pattern_)) return false;
  return file.size() == pattern_.size() || file[file.size() - pattern_.size() - 1] == '/';
}

}  // namespace frametap
