#include "agent/hook/functions.h"

#include <cstring>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent/cpython/errors.h"
#include "agent/cpython/objects.h"
#include "agent/cpython/qualified_name.h"
#include "agent/hook/output.h"
#include "proto/model/function_id.h"
#include "proto/model/utf8.h"
#include "proto/model/value_quoting.h"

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

// Adds what fits after the first `size` bytes, and returns the new size.
size_t AppendUtf8(PyObject* text, FunctionText& out, size_t size) {
  for (Py_ssize_t at = 0; at < PyUnicode_GET_LENGTH(text) && size + 4 < out.size(); ++at) {
    const Py_UCS4 point = PyUnicode_READ_CHAR(text, at);
    size = EncodeCharacter(Py_UNICODE_IS_SURROGATE(point) ? kReplacementCharacter : point,
                           &out[size]) -
           out.data();
  }
  return size;
}

FunctionIndex Intern(const std::string& name, const std::string& file, uint32_t first_line,
                     FunctionKind kind) {
  const Definition definition = DefinitionOf(name, file, first_line, kind);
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
  const std::string entry = std::string(buffer::BytesOf(definition)) + name + file;
  if (table->log.capacity() < offset + entry.size()) table->log.reserve(2 * offset + entry.size());
  const auto index = static_cast<FunctionIndex>(table->offsets.size());
  table->offsets.push_back(offset);
  table->log += entry;
  if (output != nullptr) output->AppendDefinitions(entry);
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
    const std::string name = FullName(cpython::GlobalsOf(frame), cpython::QualifiedNameOf(frame));
    const std::string file = Utf8Of(code->co_filename);
    const std::scoped_lock lock(table->mutex);
    const Tag tag = tag_for(Intern(name, file, code->co_firstlineno, KindOf(code)));
    tags.Set(code, tag);
    return tag;
  } catch (const std::bad_alloc&) {
    return tag_for(buffer::kOtherFunction);
  }
}

FunctionIndex DefineName(std::string_view name, const std::string& file, uint32_t first_line) {
  if (name.size() > kMaxFunctionTextBytes || !IsUtf8(name)) return buffer::kOtherFunction;
  const std::scoped_lock lock(table->mutex);
  return Intern(std::string(name), file, first_line, FunctionKind::kPlain);
}

FunctionKind KindOf(const PyCodeObject* code) {
  if (cpython::IsCoroutine(code)) return FunctionKind::kCoroutine;
  return cpython::IsResumable(code) ? FunctionKind::kGenerator : FunctionKind::kPlain;
}

Definition DefinitionOf(std::string_view name, std::string_view file, uint32_t first_line,
                        FunctionKind kind) {
  return {.first_line = first_line,
          .name_bytes = static_cast<uint16_t>(name.size()),
          .file_bytes = static_cast<uint16_t>(file.size()),
          .kind = kind};
}

std::string_view FullName(PyObject* module, PyObject* qualified_name, FunctionText& room) {
  std::string_view prefix =
      module != nullptr && PyUnicode_Check(module) ? Utf8Of(module, room) : "";
  // What multiprocessing calls the script in a spawned child.
  if (prefix == "__mp_main__") prefix = "__main__";
  if (prefix.empty()) prefix = "<exec>";
  std::memmove(room.data(), prefix.data(), prefix.size());
  room[prefix.size()] = '.';
  return {room.data(), AppendUtf8(qualified_name, room, prefix.size() + 1)};
}

std::string FullName(PyObject* globals, PyObject* qualified_name) {
  FunctionText room;
  return std::string(
      FullName(cpython::DictLookup(globals, table->name_key).get(), qualified_name, room));
}

std::string_view Utf8Of(PyObject* text, FunctionText& room) {
  return {room.data(), AppendUtf8(text, room, 0)};
}

std::string Utf8Of(PyObject* text) {
  FunctionText room;
  return std::string(Utf8Of(text, room));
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
  writer.AppendDefinitions(table->log);
}

}  // namespace frametap::hook
