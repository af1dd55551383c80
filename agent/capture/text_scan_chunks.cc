// Secrets that the edge of a chunk has parted from their name, or from their other half.
#include "agent/capture/secret_text.h"
#include "agent/capture/text_scan.h"

namespace frametap::capture {
namespace {

// The first line of a chunk of headers, unless it is a start line or a header known to be whole.
void FindCutHeader(const TextScan& scan) {
  const size_t line_end = scan.Skip(0, [](char c) { return !ascii::IsControl(c); });
  if (!scan.Has(line_end, "\r\n")) return;
  const size_t next_name_end = scan.Skip(line_end + 2, IsWordByte);
  const bool last = scan.Has(line_end + 2, "\r\n") && line_end + 4 <= scan.text.size();
  if (!last && !scan.Has(next_name_end, ": ")) return;
  const std::string_view line = scan.text.substr(0, line_end);
  if (line.contains("HTTP/") || line.starts_with("--")) return;
  const size_t colon = scan.Skip(0, IsWordByte);
  if (!scan.Has(colon, ": ")) {
    scan.Hide(0, line_end);
    return;
  }
  for (const std::string_view name : {"authorization", "cookie", "api-key", "token", "secret"}) {
    if (colon <= name.size() && scan.HasAnyCase(0, name.substr(name.size() - colon))) {
      scan.Hide(colon + 2, line_end);
    }
  }
}

// What comes before the first whole member of a chunk from the middle of a JSON document.
void FindCutMember(const TextScan& scan) {
  const size_t end = scan.Skip(0, [](char c) { return !IsOneOf(c, ",{}[]\n"); });
  if (!IsOneOf(scan.At(end), ",}]") || scan.At(end - 1) != '"') return;
  const size_t name = scan.Skip(0, IsBlank);
  const bool named = scan.At(name) == '"' && IsWordByte(scan.At(name + 1)) &&
                     scan.Has(scan.Skip(name + 1, IsWordByte), "\":");
  if (!named) scan.Hide(0, end - 1);
}

// Digits at the very end, in a string or a form's value, that start as a card number does.
void FindCutCard(const TextScan& scan) {
  const size_t begin = scan.SkipBack(scan.text.size(), ascii::IsDigit);
  const size_t count = scan.text.size() - begin;
  const bool opens = IsOneOf(scan.At(begin - 1), "\"= ") && IsOneOf(scan.At(begin), "23456");
  if (opens && count > 6 && count < 16) scan.Hide(begin, scan.text.size());
}

}  // namespace

void FindCutSecrets(std::string_view chunk, Masks& masks) {
  const SecretNames no_names;
  const TextScan scan{chunk, no_names, masks};
  FindCutHeader(scan);
  FindCutMember(scan);
  FindCutCard(scan);
}

}  // namespace frametap::capture
