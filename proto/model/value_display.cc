#include "proto/model/value_display.h"

#include <cmath>
#include <span>

#include "proto/model/value_literal.h"
#include "proto/model/value_quoting.h"

namespace frametap {
namespace {

// A newer agent may send a number that this release has no name for.
template <typename Enum>
std::string_view NameOf(Enum number, std::span<const std::string_view> names) {
  const auto index = static_cast<size_t>(number);
  return index < names.size() ? names[index] : "unknown";
}

void AppendCount(const Value& value, std::string& out) {
  out += std::to_string(value.length);
  if (value.kind == ValueKind::kObject || value.kind == ValueKind::kException) {
    out += " field";
  } else {
    out += value.IsContainer() ? " item" : value.kind == ValueKind::kBytes ? " byte" : " character";
  }
  if (value.length != 1) out += 's';
}

void AppendOmission(const Value& value, std::string& out) {
  if (value.omission != Omission::kNone) out.append(", cut: ").append(ReasonName(value.omission));
}

// What follows a text that was cut short.
void AppendCut(const Value& value, std::string& out) {
  if (value.omission == Omission::kNone) return;
  out += "... <";
  AppendCount(value, out);
  AppendOmission(value, out);
  out += '>';
}

std::string Summary(const Value& value) {
  std::string out = "<";
  AppendPrintable(TypeName(value), out);
  if (value.IsContainer() && value.omission != Omission::kCycle) {
    out += ", ";
    AppendCount(value, out);
  }
  AppendOmission(value, out);
  if (value.redaction != Redaction::kNone) {
    out.append(", redacted: ").append(ReasonName(value.redaction));
  }
  return out += '>';
}

std::string SymbolText(const Value& value) {
  const std::string_view type = TypeName(value);
  const bool member = type != "class" && type != "function" && type != "method" && type != "module";
  std::string out = member ? "" : "<";
  AppendPrintable(type, out);
  out += member ? '.' : ' ';
  AppendPrintable(value.text, out);
  return member ? out : out + '>';
}

bool IsWholeNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.front() != '0' &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string_view TypeName(const Value& value) {
  static constexpr std::string_view kNames[] = {
      "unknown", "NoneType", "bool", "int",   "float", "str",  "bytes",  "int",      "str",
      "class",   "object",   "list", "tuple", "set",   "dict", "object", "Exception"};
  return value.type.empty() ? NameOf(value.kind, kNames) : value.type;
}

std::string DisplayText(const Value& value) {
  std::string out;
  switch (value.kind) {
    case ValueKind::kNone:
      return "None";
    case ValueKind::kBool:
      return value.integer != 0 ? "True" : "False";
    case ValueKind::kInt:
      return std::to_string(value.integer);
    case ValueKind::kFloat: {
      char text[kMaxFloatText];
      return {text, FormatFloat(value.real, text)};
    }
    case ValueKind::kSymbol:
      out = SymbolText(value);
      break;
    case ValueKind::kStr:
    case ValueKind::kBytes:
    case ValueKind::kNumber:
    case ValueKind::kText:
      if (!value.type.empty()) {
        AppendPrintable(value.type, out);
        out += '(';
      }
      if (value.kind == ValueKind::kBytes) {
        AppendQuotedBytes(value.text, out);
      } else if (value.kind == ValueKind::kNumber && value.type.empty()) {
        AppendPrintable(value.text, out);
      } else {
        AppendQuoted(value.text, out);
      }
      if (!value.type.empty()) out += ')';
      break;
    default:
      return Summary(value);
  }
  AppendCut(value, out);
  return out;
}

bool IsListed(const Value& value) {
  // An exception's type is most of what it says.
  return value.encoded_children.empty() || !value.IsWhole() || value.kind == ValueKind::kException;
}

std::string PlainText(const Value& value) {
  if (value.kind != ValueKind::kStr && value.kind != ValueKind::kNumber &&
      value.kind != ValueKind::kText) {
    return DisplayText(value);
  }
  std::string out;
  AppendValid(value.text, out);
  AppendCut(value, out);
  return out;
}

std::string JsonText(const Value& value) {
  if (value.kind == ValueKind::kNone) return "null";
  if (value.kind == ValueKind::kBool) return value.integer != 0 ? "true" : "false";
  std::string plain = PlainText(value);
  if (value.kind == ValueKind::kInt ||
      (value.kind == ValueKind::kFloat && std::isfinite(value.real)) ||
      (value.kind == ValueKind::kNumber && value.type.empty() && IsWholeNumber(plain))) {
    return plain;
  }
  std::string out = "\"";
  for (std::string_view rest = plain; !rest.empty();) {
    const char32_t character = TakeCharacter(rest);
    if (IsPrintable(character)) {
      if (character == '"' || character == '\\') out += '\\';
      char encoded[4];
      out.append(encoded, EncodeCharacter(character, encoded));
    } else {
      out += "\\u";
      for (const int shift : {12, 8, 4, 0}) out += "0123456789abcdef"[(character >> shift) & 0xF];
    }
  }
  return out += '"';
}

std::string_view ReasonName(Omission omission) {
  static constexpr std::string_view kNames[] = {"",         "depth", "max_items",  "max_string",
                                                "max_size", "cycle", "unreadable", "not loaded"};
  return NameOf(omission, kNames);
}

std::string_view ReasonName(Redaction redaction) {
  static constexpr std::string_view kNames[] = {"", "name", "type", "shape", "pattern", "copy"};
  return NameOf(redaction, kNames);
}

}  // namespace frametap
