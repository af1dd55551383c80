#include "agent/capture/policy.h"

#include <algorithm>
#include <utility>

#include "agent/capture/text_buffer.h"

namespace frametap::capture {
namespace {

constexpr std::string_view kSecretTypes[] = {"Secret", "SecretStr", "SecretBytes", "*PrivateKey",
                                             "Fernet"};

// `*` matches anything. Not fnmatch(), which may allocate, and follows the host's locale.
bool MatchesGlob(std::string_view glob, std::string_view text) {
  size_t star = glob.find('*');
  if (star == std::string_view::npos) return glob == text;
  if (!text.starts_with(glob.substr(0, star))) return false;
  for (text.remove_prefix(star);;) {
    glob.remove_prefix(star + 1);
    star = glob.find('*');
    if (star == std::string_view::npos) return text.ends_with(glob);
    const size_t at = text.find(glob.substr(0, star));
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + star);
  }
}

template <typename Pattern>
bool ParseAll(std::string_view option, const Strings& texts, std::vector<Pattern>& patterns,
              std::string* error) {
  for (const std::string& text : texts) {
    std::optional<Pattern> pattern = Pattern::Parse(text, error);
    if (!pattern) {
      *error = std::string(option) + ": " + *error;
      return false;
    }
    patterns.push_back(std::move(*pattern));
  }
  return true;
}

}  // namespace

Policy::Policy(const Options& options)
    : depth_(options.depth),
      max_items_(options.max_items),
      max_string_(options.max_string),
      max_size_(options.max_size),
      names_(options.redact_names, options.reveal_names),
      types_(options.redact_types) {}

std::unique_ptr<const Policy> Policy::Compile(const Options& options, std::string* error) {
  if (options.capture.size() > kMaxPaths) {
    *error = "capture: at most 64 paths can be named; [*] names many at once";
    return nullptr;
  }
  std::unique_ptr<Policy> policy(new Policy(options));
  if (!ParseAll("capture", options.capture, policy->paths_, error) ||
      !ParseAll("redact_patterns", options.redact_patterns, policy->patterns_, error)) {
    return nullptr;
  }
  return policy;
}

bool Policy::IsSecretType(const PyTypeObject* type) const {
  const std::string_view name = cpython::ShortName(type);
  const auto matches_name = [name](std::string_view glob) { return MatchesGlob(glob, name); };
  if (std::ranges::any_of(kSecretTypes, matches_name)) return true;
  if (types_.empty()) return false;
  char buffer[512];
  TextBuffer full_name(buffer);
  full_name.Add(cpython::ModuleName(type)).Add(".").Add(name);
  return std::ranges::any_of(types_, [&](std::string_view glob) {
    return matches_name(glob) || MatchesGlob(glob, full_name.text());
  });
}

uint8_t Policy::Judge(PyTypeObject* type) const {
  const uint64_t failures = cpython::ObjectLock::Failures();
  const auto is_secret = [this](PyObject* base) {
    return IsSecretType(reinterpret_cast<PyTypeObject*>(base));
  };
  const bool secret = type->tp_mro == nullptr
                          ? IsSecretType(type)
                          : std::ranges::any_of(cpython::SequenceItems(type->tp_mro), is_secret);
  const uint8_t verdict = static_cast<uint8_t>(ShapeOf(type)) | (secret ? kFlag : 0);
  // A class that another thread kept locked was not read in full. Being unsure counts as secret.
  return cpython::ObjectLock::Failures() == failures ? verdict : decltype(type_cache_)::kUnsure;
}

uint8_t Policy::Judge(std::string_view name) const {
  Masks masks;
  FindSecrets({name}, name.size(), masks);
  return static_cast<uint8_t>(names_.Classify(name)) | (masks.empty() ? 0 : kFlag);
}

}  // namespace frametap::capture
