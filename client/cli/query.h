// What the commands have in common: reading a selection, connecting, and qualifying an answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "client/cli/arguments.h"
#include "client/cli/text.h"
#include "client/cpp/client.h"
#include "proto/wire/status.h"

namespace frametap::cli {

// `now`, a duration before it, or a date with or without a time, in `zone` unless it has an offset.
std::optional<absl::Time> ParseMoment(const std::string& text, absl::Time now, absl::TimeZone zone);

absl::StatusOr<v1::Selection> SelectionOf(const Arguments& arguments);

// `name` is the flag or argument that gave `text`.
absl::StatusOr<uint64_t> ParseNanoseconds(const char* name, const std::string& text);
// Of a recording or a probe, as `command` prints it.
absl::StatusOr<uint64_t> ParseId(const std::string& text, const char* command);

// From the flags, the environment and frametap.toml.
absl::StatusOr<Options> OptionsOf(const Arguments& arguments);
// To the collector that those name, or else the local one.
absl::StatusOr<Client> Connect(const Arguments& arguments);

// `--limit`, or else `for_people` without `--json`, and zero, which means all, with it.
uint32_t LimitOf(const Arguments& arguments, uint32_t for_people);

// A remark on the answer. It goes to stderr if stdout is for a program to read, or for hits.
void Note(const Arguments& arguments, std::string_view text);
// Says that there are no `things` in the selection, and where else to look.
void NoteNothing(const Arguments& arguments, std::string_view things);
// Says whether the answer is estimated or has gaps. If neither, says that it is exact, provided
// that it `may_be_exact`, which an empty one is not.
void NoteQuality(const Arguments& arguments, const v1::Quality& quality, bool may_be_exact);

bool HasGaps(const v1::Quality& quality);

// Adds `estimated`, `recorded_share` and `has_gaps`.
void AddQuality(const v1::Quality& quality, JsonObject& row);
// Adds `service`, `host`, `pid` and `labels`.
void AddProcess(const v1::Process& process, JsonObject& row);

// What was lost, how much, and when.
std::string GapText(const v1::Gap& gap);
// "silent", for PROCESS_STATE_SILENT and the prefix "PROCESS_STATE_".
std::string EnumWord(std::string_view name, std::string_view prefix);

}  // namespace frametap::cli
