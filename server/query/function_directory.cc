#include "server/query/function_directory.h"

#include "absl/strings/str_format.h"
#include "proto/model/function_id.h"
#include "proto/wire/status.h"

namespace frametap {

absl::Status FunctionDirectory::Load(absl::Span<const uint64_t> ids) {
  std::vector<uint64_t> missing;
  for (const uint64_t id : ids) {
    if (!functions_.contains(id)) missing.push_back(id);
  }
  if (missing.empty()) return absl::OkStatus();
  FRAMETAP_ASSIGN(auto stored, store_.ReadFunctions(missing));
  for (auto& [id, function] : stored) functions_[id] = std::move(function);
  for (const uint64_t id : missing) {
    const auto [entry, undefined] = functions_.try_emplace(id);
    if (!undefined) continue;
    entry->second.set_id(id);
    entry->second.set_name(id == kOtherFunctionId ? std::string(kOtherFunctionName)
                                                  : absl::StrFormat("(unknown %016x)", id));
  }
  return absl::OkStatus();
}

}  // namespace frametap
