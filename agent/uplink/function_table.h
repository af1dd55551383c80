#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agent/buffer/messages.h"
#include "frametap/v1/function.pb.h"
#include "frametap/v1/snapshot.pb.h"

namespace frametap::uplink {

using buffer::FunctionIndex;
using SharedFunction = std::shared_ptr<const v1::Function>;

// One process's functions, by the index that its records use.
class FunctionTable {
 public:
  FunctionTable();

  // Gives it the next index. A malformed definition stands for "(other)".
  FunctionIndex Add(const buffer::Definition& definition, std::string_view name,
                    std::string_view file);

  bool Has(FunctionIndex index) const { return index < functions_.size(); }
  uint64_t id(FunctionIndex index) const { return ids_[index]; }
  v1::FunctionKind kind(FunctionIndex index) const { return functions_[index]->kind(); }
  const std::string& name(FunctionIndex index) const { return functions_[index]->name(); }
  // The same for functions of one name.
  uint32_t name_number(FunctionIndex index) const { return name_numbers_[index]; }

  // False if there is no such function.
  bool Describe(buffer::Place place, v1::StackFrame& frame) const;

  // Null for "(other)", which needs no definition.
  SharedFunction FindDefinition(uint64_t id) const;

 private:
  std::vector<SharedFunction> functions_;
  std::vector<uint64_t> ids_;
  std::vector<uint32_t> name_numbers_;
  absl::flat_hash_map<std::string_view, uint32_t> numbers_by_name_;
  absl::flat_hash_map<uint64_t, FunctionIndex> indices_by_id_;
};

}  // namespace frametap::uplink
