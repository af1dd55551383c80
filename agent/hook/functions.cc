#include "agent/hook/functions.h"

#include <cstring>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent/cpython/errors.h"
#include "agent/cpython/qualified_name.h"
#include "agent/hook/output.h"
#include "proto/model/function_id.h"

namespace frametap::hook {
namespace {

using buffer::Definition;
using buffer::FunctionIndex;
using buffer::FunctionKind;

struct Table {
  std::mutex mutex;
  std::string log;
  std::vector<uint32_t> offsets = {0};  // Into the log, by index.
  std::unordered_map<uint64_t, FunctionIndex> indices;
  PyObject* name_key = PyUnicode_InternFromString("__name__");
};

Table* table = nullptr;  // Never destroyed: daemon threads outlive static destructors.

// Appends as much as fits in a definition. A surrogate, as in a file name that is not UTF-8,
// becomes U+FFFD.
void AppendUtf8(PyObject* text, std::string& out) {
  for (Py_ssize_t at = 0; at < PyUnicode_GET_LENGTH(text); ++at) {
    if (out.size() + 4 > kMaxFunctionTextBytes) return;
    Py_UCS4 point = PyUnicode_READ_CHAR(text, at);
    if (Py_UNICODE_IS_SURROGATE(point)) point = 0xFFFD;
    const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    out += static_cast<char>((tail == 0 ? 0 : 0xF80 >> tail & 0xF0) | point >> 6 * tail);
    for (int left = tail - 1; left >= 0; --left) {
      out += static_cast<char>(0x80 | (point >> 6 * left & 0x3F));
    }
  }
}

std::string FullName(const cpython::Frame* frame) {
  std::string name;
  PyObject* module = PyDict_GetItem(cpython::GlobalsOf(frame), table->name_key);
  if (module != nullptr && PyUnicode_Check(module)) AppendUtf8(module, name);
  // What multiprocessing calls the script in a spawned child.
  if (name == "__mp_main__") name = "__main__";
  if (name.empty()) name = "<exec>";
  name += '.';
  AppendUtf8(cpython::QualifiedNameOf(frame), name);
  return name;
}

FunctionKind KindOf(const PyCodeObject* code) {
  if ((code->co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR | CO_ITERABLE_COROUTINE)) != 0) {
    return FunctionKind::kCoroutine;
  }
  return cpython::IsResumable(code) ? FunctionKind::kGenerator : FunctionKind::kPlain;
}

FunctionIndex Intern(const std::string& name, const std::string& file, const PyCodeObject* code) {
  const Definition definition{.first_line = static_cast<uint32_t>(code->co_firstlineno),
                              .name_bytes = static_cast<uint16_t>(name.size()),
                              .file_bytes = static_cast<uint16_t>(file.size()),
                              .kind = KindOf(code)};
  const uint64_t id =
      FunctionId(name, file, definition.first_line, static_cast<uint32_t>(definition.kind));
  if (const auto known = table->indices.find(id); known != table->indices.end()) {
    return known->second;
  }
  const size_t offset = table->log.size();
  if (table->offsets.size() == kMaxFunctionsPerProcess ||
      offset + sizeof definition + name.size() + file.size() > buffer::kDefinitionBytes) {
    return buffer::kOtherFunction;
  }
  // Whatever can fail comes first, so that the log and its index stay in step.
  const std::string entry =
      std::string(reinterpret_cast<const char*>(&definition), sizeof definition) + name + file;
  if (table->log.capacity() < offset + entry.size()) table->log.reserve(2 * offset + entry.size());
  const auto index = static_cast<FunctionIndex>(table->offsets.size());
  table->offsets.push_back(offset);
  table->log += entry;
  if (output != nullptr) output->AppendDefinitions(std::as_bytes(std::span(entry)));
  table->indices.emplace(id, index);
  return index;
}

}  // namespace

bool PrepareFunctions() {
  if (table == nullptr) table = new Table;
  return tags.Claim(nullptr) && cpython::PrepareQualifiedNames();
}

Tag DefineFunction(const cpython::Frame* frame) {
  PyCodeObject* code = cpython::CodeOf(frame);
  const auto tag_for = [code](FunctionIndex index) {
    return buffer::Code(buffer::Kind::kCall, index) |
           (cpython::IsResumable(code) ? kResumableTag : 0);
  };
  const cpython::SavedError saved;
  try {
    const std::string name = FullName(frame);
    std::string file;
    AppendUtf8(code->co_filename, file);
    const std::scoped_lock lock(table->mutex);
    const Tag tag = tag_for(Intern(name, file, code));
    tags.Set(code, tag);
    return tag;
  } catch (const std::bad_alloc&) {
    return tag_for(buffer::kOtherFunction);
  }
}

std::string NameOf(FunctionIndex function) {
  if (function == buffer::kOtherFunction) return std::string(kOtherFunctionName);
  const std::scoped_lock lock(table->mutex);
  Definition definition{};
  std::memcpy(&definition, &table->log[table->offsets[function]], sizeof definition);
  return table->log.substr(table->offsets[function] + sizeof definition, definition.name_bytes);
}

void CopyDefinitionsTo(buffer::Writer& writer) {
  const std::scoped_lock lock(table->mutex);
  writer.AppendDefinitions(std::as_bytes(std::span(table->log)));
}

}  // namespace frametap::hook
