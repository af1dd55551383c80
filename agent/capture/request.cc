#include "agent/capture/request.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "agent/capture/capture.h"
#include "agent/capture/request_fields.h"
#include "agent/capture/request_search.h"
#include "agent/capture/request_tags.h"
#include "agent/cpython/errors.h"
#include "proto/model/value_writer.h"
#include "proto/model/values.h"

namespace frametap::capture {
namespace {

// For the list and the object around the fields.
constexpr size_t kHeadRoom = 2 * ValueWriter::kNodeOverhead;

Value ValuesIn(std::span<const std::byte> list) {
  return ReadValues({reinterpret_cast<const char*>(list.data()), list.size()});
}

// In `/reset/<token>`, only the route says that a part of the path is secret. Capturing the
// parameters, to no other end, makes `secrets` hide that part. Returns whether one may be secret.
bool LearnSecrets(const Policy& policy, Secrets& secrets, const Ref& parameters,
                  std::span<std::byte> scratch) {
  if (!IsDict(parameters)) return false;
  const auto is_plain = [&policy](PyObject* key, PyObject* /*value*/) {
    const auto name = PyUnicode_Check(key) ? cpython::AsciiText(key) : std::nullopt;
    return name && !IsSecret(policy.FactsOf(*name, std::hash<std::string_view>()(*name)).name);
  };
  if (const cpython::ObjectLock lock(parameters.get());
      lock && cpython::ForEachEntry(cpython::DictEntries(parameters.get()), is_plain)) {
    return false;
  }
  const NamedValue root{"parameters", parameters.get()};
  std::ranges::fill(scratch.first(Capture(policy, secrets, {&root, 1}, scratch)), std::byte{0});
  return true;
}

// Redaction takes `<token>/x` and `{token:path}` for a secret's name and its value. So it is shown
// the route with the placeholders blanked. Null unless the route is ASCII.
Ref BlankPlaceholders(const Ref& route) {
  const auto text = IsStr(route) ? cpython::AsciiText(route.get()) : std::nullopt;
  Ref blanked(text ? PyUnicode_New(std::ssize(*text), '\x7f') : nullptr);
  if (!blanked) return nullptr;
  bool inside = false;
  auto* out = static_cast<char*>(PyUnicode_DATA(blanked.get()));
  for (const char c : *text) {
    inside &= c != '>' && c != '}' && c != '/';
    *out++ = inside ? '_' : c;
    inside |= c == '<' || c == '{';
  }
  return blanked;
}

// If nothing else in the route was hidden, its placeholders go back.
void RestorePlaceholders(const Ref& route, std::span<std::byte> fields) {
  const Found found = FindChild(ValuesIn(fields), StepView::Attr("route"));
  if (found.value.kind != ValueKind::kStr || found.value.redaction != Redaction::kNone) return;
  const std::string_view shown = found.value.text;
  cpython::AsciiText(route.get()).value_or("").copy(const_cast<char*>(shown.data()), shown.size());
}

// Moves the trees of `fields`, which lies further on in `out`, under one root.
size_t Wrap(std::span<const std::byte> fields, std::span<std::byte> out) {
  const Value list = ValuesIn(fields);
  ValueWriter writer(out);
  const ValueWriter::Container outer = writer.OpenList();
  const ValueWriter::Container request =
      writer.Open({StepView::Attr("@request"), ValueKind::kObject, "Request"});
  writer.Append(list.encoded_children);
  writer.Close(request, list.length, list.omission);
  writer.Close(outer, 1);
  return writer.size();
}

}  // namespace

size_t CaptureRequest(const Policy& policy, Secrets& secrets, const cpython::Frame* top,
                      std::span<std::byte> out) {
  out = out.first(std::min<size_t>(out.size(), policy.max_size()));
  if (out.size() < 2 * kHeadRoom) return 0;
  const cpython::SavedError saved;
  const FoundRequest request = FindRequest(top);
  const Tags tags = TagsFor(request);
  const RequestFields fields = FieldsOf(request);
  const std::span<std::byte> rest = out.subspan(kHeadRoom);
  const Ref blanked = LearnSecrets(policy, secrets, fields.parameters, rest)
                          ? BlankPlaceholders(fields.route)
                          : nullptr;

  std::array<NamedValue, 8> roots;
  size_t count = 0;
  const auto add = [&](std::string_view name, const Ref& value) {
    if (IsStr(value)) roots[count++] = {name, value.get()};
  };
  add("method", fields.method);
  add("route", blanked ? blanked : fields.route);
  add("path", fields.path);
  add("request_id", fields.request_id);
  add("trace_id", fields.trace_id);
  add("task", fields.task);
  add("task_id", fields.task_id);
  if (tags.merged) roots[count++] = {"tags", tags.merged.get()};
  if (count == 0) return 0;

  const auto written = rest.first(Capture(policy, secrets, std::span(roots).first(count), rest));
  if (blanked) RestorePlaceholders(fields.route, written);
  return Wrap(written, out);
}

}  // namespace frametap::capture
