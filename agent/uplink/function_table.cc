#include "agent/uplink/function_table.h"

#include "proto/model/function_id.h"
#include "proto/model/utf8.h"

namespace frametap::uplink {

FunctionTable::FunctionTable() : ids_{kOtherFunctionId}, name_numbers_{0} {
  auto other = std::make_shared<v1::Function>();
  other->set_name(std::string(kOtherFunctionName));
  functions_.push_back(std::move(other));
}

FunctionIndex FunctionTable::Add(const buffer::Definition& definition, std::string_view name,
                                 std::string_view file) {
  if (functions_.size() == kMaxFunctionsPerProcess) return buffer::kOtherFunction;
  const auto index = static_cast<FunctionIndex>(functions_.size());
  const auto kind = static_cast<int>(definition.kind);
  const auto is_text = [](std::string_view text) {
    return text.size() <= kMaxFunctionTextBytes && IsUtf8(text);
  };
  if (name.empty() || !is_text(name) || !is_text(file) || kind == 0 ||
      !v1::FunctionKind_IsValid(kind)) {
    functions_.push_back(functions_[buffer::kOtherFunction]);
    ids_.push_back(kOtherFunctionId);
    name_numbers_.push_back(0);
    return index;
  }
  auto function = std::make_shared<v1::Function>();
  function->set_id(FunctionId(name, file, definition.first_line, kind));
  function->set_name(std::string(name));
  function->set_file(std::string(file));
  function->set_first_line(definition.first_line);
  function->set_kind(static_cast<v1::FunctionKind>(kind));
  ids_.push_back(function->id());
  name_numbers_.push_back(numbers_by_name_.try_emplace(function->name(), index).first->second);
  indices_by_id_.emplace(function->id(), index);
  functions_.push_back(std::move(function));
  return index;
}

bool FunctionTable::Describe(buffer::Place place, v1::StackFrame& frame) const {
  if (!Has(place.function)) return false;
  frame.set_function_id(id(place.function));
  frame.set_line(place.line);
  return true;
}

SharedFunction FunctionTable::FindDefinition(uint64_t id) const {
  const auto found = indices_by_id_.find(id);
  return found != indices_by_id_.end() ? functions_[found->second] : nullptr;
}

}  // namespace frametap::uplink
