// The scanners that run on a service's text, and patterns. The first line is a pattern and a
// secret.
#include "agent/capture/secret_text.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "agent/capture/secrets.h"
#include "proto/model/text_pattern.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace capture = frametap::capture;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string_view line = text.substr(0, text.find('\n'));
  capture::Masks masks;
  capture::FindSecrets(text, size, capture::SecretNames(), masks);
  if (!masks.empty() && !capture::MayHoldSecret(text)) std::abort();
  capture::FindCutSecrets(text, masks);

  capture::Secrets secrets;
  secrets.AddText(line);
  if (!line.empty() && !secrets.MayBeIn(text)) std::abort();
  secrets.FindCopies(text, masks);
  if (line.size() > 3 && line.size() <= UINT16_MAX && !masks.Cover(0, line.size())) std::abort();

  std::string error;
  if (const auto pattern = frametap::TextPattern::Parse(line, &error)) {
    const auto hide = [](void* context, size_t begin, size_t end) {
      static_cast<capture::Masks*>(context)->Add(begin, end, frametap::Redaction::kPattern);
    };
    pattern->FindAll(text, size % 2 == 0, hide, &masks);
  }
  size_t least = 0;
  for (const auto [begin, end] : masks.spans()) {
    if (begin < least || end <= begin || end > size) std::abort();
    least = end + 1;
  }
  return 0;
}
