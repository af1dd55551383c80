// What `top` and `flame` have in common when they compare.
#pragma once

#include <cstdint>
#include <string>

#include "client/cli/query.h"

namespace frametap::cli {

// What `--baseline` names. Unless `--since` was given, a range of time also moves the start of
// `selection` to its end.
absl::StatusOr<v1::Selection> BaselineOf(const Arguments& arguments, v1::Selection& selection);

// `+12.3ms`, in the unit of `text_of`.
std::string ChangeText(uint64_t before, uint64_t now, std::string (*text_of)(uint64_t));
// `+25%`, `new` or `gone`.
std::string GrowthText(uint64_t before, uint64_t now);

void NoteBaseline(const Arguments& arguments, const v1::Baseline& baseline);

}  // namespace frametap::cli
