#include "client/cli/text.h"

#include <algorithm>
#include <cstdio>
#include <span>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "proto/model/value_display.h"
#include "proto/model/value_quoting.h"

namespace frametap::cli {
namespace {

struct Unit {
  double size;
  const char* name;
};

// About three digits, in the largest unit that fits. The first unit is whole.
std::string Scaled(uint64_t amount, std::span<const Unit> units) {
  const auto value = static_cast<double>(amount);
  const Unit* unit = units.data();
  for (const Unit& larger : units) {
    if (value >= larger.size * 0.9995) unit = &larger;
  }
  const double scaled = value / unit->size;
  const int decimals = unit == units.data() ? 0 : (scaled < 99.95) + (scaled < 9.995);
  return absl::StrFormat("%.*f%s", decimals, scaled, unit->name);
}

size_t Width(std::string_view text) {
  size_t width = 0;
  for (; !text.empty(); TakeCharacter(text)) ++width;
  return width;
}

std::string JsonString(std::string_view text) {
  Value value;
  value.kind = ValueKind::kStr;
  value.text = text;
  return JsonText(value);
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  AppendPrintable(text, printable);
  return printable;
}

std::string CountText(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string DurationText(uint64_t ns) {
  constexpr Unit kUnits[] = {{1, "ns"},  {1e3, "us"},   {1e6, "ms"},
                             {1e9, "s"}, {60e9, "min"}, {3600e9, "h"}};
  return Scaled(ns, kUnits);
}

std::string BytesText(uint64_t bytes) {
  constexpr Unit kUnits[] = {{1, "B"}, {1 << 10, "KB"}, {1 << 20, "MB"}, {1 << 30, "GB"}};
  return Scaled(bytes, kUnits);
}

std::string ShareText(double share) {
  // Rounding must not make a part look like nothing or like the whole.
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return absl::StrFormat("%.1f%%", share * 100);
}

std::string TimeText(int64_t unix_ns) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixNanos(unix_ns), absl::LocalTimeZone());
}

std::string IdText(uint64_t id) { return absl::StrFormat("%x", id); }

std::string Counted(uint64_t count, std::string_view one, std::string_view many) {
  return CountText(count) + " " + std::string(count == 1 ? one : many);
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    to_right_.push_back(heading.starts_with('>'));
    if (to_right_.back()) heading.erase(0, 1);
  }
  Add(std::move(headings));
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Text() const {
  std::vector<size_t> widths(to_right_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], Width(row[column]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - Width(row[column]), ' ');
      text += (to_right_[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

JsonObject& JsonObject::Add(std::string_view key, std::string_view text) {
  return AddJson(key, JsonString(text));
}

JsonObject& JsonObject::Add(std::string_view key, double number) {
  Value value;
  value.kind = ValueKind::kFloat;
  value.real = number;
  return AddJson(key, JsonText(value));
}

JsonObject& JsonObject::Add(std::string_view key, const JsonObject& object) {
  return AddJson(key, object.Text());
}

JsonObject& JsonObject::Add(std::string_view key, const std::vector<JsonObject>& objects) {
  std::string items;
  for (const JsonObject& object : objects) items += (items.empty() ? "" : ", ") + object.Text();
  return AddJson(key, "[" + items + "]");
}

JsonObject& JsonObject::Add(std::string_view key, const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) items += (items.empty() ? "" : ", ") + JsonString(text);
  return AddJson(key, "[" + items + "]");
}

JsonObject& JsonObject::AddJson(std::string_view key, std::string_view json) {
  if (!fields_.empty()) fields_ += ", ";
  fields_.append(JsonString(key)).append(": ").append(json);
  return *this;
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintRow(const JsonObject& row) { Print(row.Text() + "\n"); }

void PrintLine(std::string_view text) { Print(Printable(text) + "\n"); }

absl::Status FlushStdout() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return absl::OkStatus();
  return absl::DataLossError("cannot write stdout");
}

void Remark(std::string_view text) {
  std::fflush(stdout);
  std::fputs((Printable(text) + "\n").c_str(), stderr);
}

}  // namespace frametap::cli
