// Figures, tables and JSON as the commands print them.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace frametap::cli {

// Text from a service, made safe for a terminal.
std::string Printable(std::string_view text);

// `1,234,567`, `12.3ms`, `4.5MB`, `12.5%`, `2027-01-02 15:04:05` in local time.
std::string CountText(uint64_t count);
std::string DurationText(uint64_t ns);
std::string BytesText(uint64_t bytes);
std::string ShareText(double share);
std::string TimeText(int64_t unix_ns);
// Of a recording or a probe.
std::string IdText(uint64_t id);
// `1 process`, `2 processes`.
std::string Counted(uint64_t count, std::string_view one, std::string_view many);

class Table {
 public:
  // A heading that starts with `>` is of a column that is aligned to the right.
  explicit Table(std::vector<std::string> headings);

  void Add(std::vector<std::string> cells);
  std::string Text() const;

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

// Writes one JSON object on one line, with its fields in the order given.
class JsonObject {
 public:
  JsonObject& Add(std::string_view key, std::string_view text);
  JsonObject& Add(std::string_view key, double number);
  JsonObject& Add(std::string_view key, std::integral auto number) {
    if constexpr (std::same_as<decltype(number), bool>) {
      return AddJson(key, number ? "true" : "false");
    } else {
      return AddJson(key, std::to_string(number));
    }
  }
  JsonObject& Add(std::string_view key, const JsonObject& object);
  JsonObject& Add(std::string_view key, const std::vector<JsonObject>& objects);
  JsonObject& Add(std::string_view key, const std::vector<std::string>& texts);
  JsonObject& AddJson(std::string_view key, std::string_view json);

  std::string Text() const { return "{" + fields_ + "}"; }

 private:
  std::string fields_;
};

// These write to stdout. Print() adds nothing; PrintLine() makes its text printable.
void Print(std::string_view text);
void PrintLine(std::string_view text);
void PrintRow(const JsonObject& row);
absl::Status FlushStdout();

// The same as PrintLine(), to stderr.
void Remark(std::string_view text);

}  // namespace frametap::cli
