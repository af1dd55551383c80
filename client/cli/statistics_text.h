// A function's figures, for people and as JSON.
#pragma once

#include <string>

#include "client/cli/text.h"
#include "frametap/v1/profile_query.pb.h"

namespace frametap::cli {

void AddStatistics(const v1::FunctionStatistics& statistics, JsonObject& row);

// `1,200`, or `~1,200 ±8%` for an estimate.
std::string CallsText(const v1::FunctionStatistics& statistics, bool estimated);
std::string P50Text(const v1::FunctionStatistics& statistics);
std::string P99Text(const v1::FunctionStatistics& statistics);

}  // namespace frametap::cli
