#include "proto/model/values.h"

#include <cstring>

namespace frametap {
namespace {

using value_format::Layout;

// Reads fields, and remembers whether any ran past the end.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      return {};
    }
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  template <typename Number>
  Number Fixed() {
    Number number{};
    const std::string_view bytes = Bytes(sizeof number);
    if (!bytes.empty()) std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

  uint64_t Varint() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    ok_ = false;
    return 0;
  }

  std::string_view Text() { return Bytes(Varint()); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

bool ValidateNodes(std::string_view nodes, size_t depth) {
  for (Value value; !nodes.empty();) {
    if (depth > kMaxValueDepth || !TakeValue(nodes, value)) return false;
    if (!value.encoded_children.empty() && !ValidateNodes(value.encoded_children, depth + 1)) {
      return false;
    }
  }
  return true;
}

bool TakeList(std::string_view encoded, Value& list) {
  if (encoded.front() != value_format::kVersion) return false;
  encoded.remove_prefix(1);
  return TakeValue(encoded, list) && encoded.empty() && list.kind == ValueKind::kObject;
}

}  // namespace

bool TakeValue(std::string_view& encoded, Value& value) {
  using namespace value_format;  // NOLINT(google-build-using-namespace)
  FieldReader reader(encoded);
  value = {};
  value.kind = reader.Fixed<ValueKind>();
  const auto form = reader.Fixed<uint8_t>();
  const auto gaps = reader.Fixed<uint8_t>();
  value.omission = static_cast<Omission>(gaps & kOmissionMask);
  value.redaction = static_cast<Redaction>(gaps >> kRedactionShift);
  value.step.form = static_cast<StepForm>(form >> kStepShift & kFieldMask);
  if (value.step.form > StepForm::kOpaqueKey) return false;
  if (HasIndex(value.step.form)) value.step.index = static_cast<int64_t>(reader.Varint());
  if (HasText(value.step.form)) value.step.text = reader.Text();
  if ((form & kHasType) != 0) value.type = reader.Text();
  switch (static_cast<Layout>(form & kFieldMask)) {
    case Layout::kEmpty:
      break;
    case Layout::kInteger: {
      const uint64_t zigzag = reader.Varint();
      value.integer = static_cast<int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
      break;
    }
    case Layout::kReal:
      value.real = reader.Fixed<double>();
      break;
    case Layout::kText:
      value.length = reader.Varint();
      value.text = reader.Text();
      break;
    case Layout::kChildren:
      value.length = reader.Fixed<uint32_t>();
      value.encoded_children = reader.Bytes(reader.Fixed<uint32_t>());
      break;
    default:
      return false;
  }
  encoded = reader.rest();
  return reader.ok();
}

bool Validate(std::string_view encoded) {
  Value list;
  return encoded.empty() || (TakeList(encoded, list) && ValidateNodes(list.encoded_children, 1));
}

Value ReadValues(std::string_view encoded) {
  Value list;
  if (encoded.empty()) return {{.kind = ValueKind::kObject}};
  if (TakeList(encoded, list)) return list;
  return {{.kind = ValueKind::kObject, .omission = Omission::kUnreadable}};
}

bool MayHide(const Value& parent, StepView step) {
  if (!parent.IsContainer()) {
    // Only the builtin scalars are known to have nothing inside.
    return parent.kind == ValueKind::kUnknown || parent.kind > ValueKind::kBytes;
  }
  if (parent.omission != Omission::kNone) {
    const bool sequence = parent.kind == ValueKind::kList || parent.kind == ValueKind::kTuple;
    return !sequence || step.form != StepForm::kIndex ||
           static_cast<uint64_t>(step.index) < parent.length;
  }
  if (step.form == StepForm::kAttr || step.form == StepForm::kIndex) return false;
  // A key that was too long or secret to show may be the one that is asked for.
  for (const Value& child : parent) {
    if (child.step.form != StepForm::kOpaqueKey) continue;
    if (step.form != StepForm::kStringKey || child.step.text == "str") return true;
  }
  return false;
}

Found FindChild(const Value& parent, StepView step) {
  for (const Value& child : parent) {
    if (child.step == step) return {Found::State::kPresent, child};
  }
  return {MayHide(parent, step) ? Found::State::kUnknown : Found::State::kMissing, parent};
}

Found Find(const Value& root, const AccessPath& path) {
  Found found{Found::State::kPresent, root};
  for (const AccessStep* step : path.Steps()) {
    found = FindChild(found.value, step->view());
    if (found.state != Found::State::kPresent) break;
  }
  return found;
}

}  // namespace frametap
