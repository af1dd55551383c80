#include "agent/attach/interpreter.h"

#include <fcntl.h>

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/cpython/exported_abi.h"
#include "proto/model/ascii.h"
#include "proto/wire/status.h"

namespace frametap::attach {
namespace {

constexpr const char* kUseRun = "Start it with `frametap run`";

// In the order of their addresses, which puts the program itself first.
std::vector<ElfImage> LoadedImages(const Process& process) {
  std::vector<ElfImage> images;
  const MemoryReader read = [&process](uint64_t address, void* into, size_t bytes) {
    return process.Read(address, into, bytes);
  };
  const std::vector<Mapping>& mappings = process.mappings();
  for (auto first = mappings.begin(); first != mappings.end(); ++first) {
    // Only files with code nearby are looked at, since reading a device's mapping can have effects.
    const auto near = std::span(first, mappings.end()).first(std::min(4L, mappings.end() - first));
    if (first->offset != 0 || !first->name.starts_with('/') ||
        std::ranges::none_of(near, [&first](const Mapping& other) {
          return other.is_private_code && other.name == first->name;
        })) {
      continue;
    }
    if (std::optional<ElfImage> image = ElfImage::At(first->range.start, read)) {
      images.push_back(*std::move(image));
    }
  }
  return images;
}

const ElfImage* Defining(const std::vector<ElfImage>& images, std::string_view name) {
  const auto found = std::ranges::find_if(
      images, [name](const ElfImage& image) { return image.Find(name).has_value(); });
  return found == images.end() ? nullptr : &*found;
}

absl::Status NoPython(const Process& process) {
  Elf64_Ehdr header{};
  const Descriptor program(open(ProcPath(process.pid(), "exe").c_str(), O_RDONLY | O_CLOEXEC));
  if (read(program.get(), &header, sizeof header) > 0 && header.e_machine != EM_X86_64) {
    return absl::NotFoundError("it is no x86-64 program, and attach supports no others");
  }
  const std::string name = ascii::Excerpt(ProcStatus(process.pid()).Text("Name"));
  return absl::NotFoundError(absl::StrCat(
      "it is `", name,
      "`, which has loaded no CPython with exported symbols. If it started the Python, add "
      "--children"));
}

absl::StatusOr<std::string> AbiOf(const Process& process, const ElfImage& python) {
  const auto exports = [&](std::string_view name) { return python.Find(name).has_value(); };
  const auto read = [&](std::string_view name) {
    uint32_t value = 0;
    process.Read(python.Find(name)->start, &value, sizeof value);
    return value;
  };
  if (std::optional<std::string> abi = cpython::ExportedAbi(exports, read)) return *std::move(abi);
  return absl::FailedPreconditionError(
      "it runs a Python older than 3.9, and Frametap needs CPython 3.9 to 3.15");
}

// Without threads uWSGI never gives up the GIL, and forks in a way that a waiting thread can break.
bool IsUwsgiWithoutThreads(const Process& process, const std::vector<ElfImage>& images) {
  const ElfImage* plugin = Defining(images, "gil_fake_get");
  const std::optional<Range> state = plugin != nullptr ? plugin->Find("up") : std::nullopt;
  return state && std::ranges::count(
                      process.ReadWords(state->start, std::min<uint64_t>(state->size(), 1 << 16)),
                      plugin->Find("gil_fake_get").value_or(Range{}).start) != 0;
}

absl::Status FindFunctions(const std::vector<ElfImage>& images, Interpreter& interpreter) {
  auto* slot = interpreter.functions.begin();
  const auto add = [&slot](const ElfImage* image, std::string_view name) {
    const std::optional<Range> function = image != nullptr ? image->Find(name) : std::nullopt;
    if (function) *slot++ = function->start;
    return function ? absl::OkStatus()
                    : absl::FailedPreconditionError(
                          absl::StrCat("it does not export ", std::string(name), ". ", kUseRun));
  };
  for (const std::string_view name : kLibcFunctions) {
    // Before glibc 2.34 threads have a library of their own.
    const bool in_libc = interpreter.libc.Find(name).has_value();
    FRAMETAP_TRY(add(in_libc ? &interpreter.libc : Defining(images, "__pthread_unwind"), name));
  }
  for (const std::string_view name : kPythonFunctions) FRAMETAP_TRY(add(&interpreter.python, name));
  return absl::OkStatus();
}

absl::Status PlaceStub(const Process& process, std::vector<ElfImage> images,
                       Interpreter& interpreter) {
  images.insert(images.begin(), {interpreter.libc, interpreter.python});  // Never unloaded.
  for (const ElfImage& image : images) {
    const Range padding = image.Padding();
    const Mapping* mapping = process.MappingAt(padding.start);
    if (padding.size() >= GetStub().code.size() && mapping != nullptr && mapping->is_private_code) {
      interpreter.stub_address = padding.end - GetStub().code.size();
      return absl::OkStatus();
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("none of its libraries has room for the stub. ", kUseRun));
}

}  // namespace

absl::StatusOr<Interpreter> Interpreter::In(const Process& process) {
  const std::vector<ElfImage> images = LoadedImages(process);
  const ElfImage* python = Defining(images, "Py_IsInitialized");
  if (python == nullptr) return NoPython(process);
  const ElfImage* libc = Defining(images, "gnu_get_libc_version");
  if (libc == nullptr) {
    return absl::FailedPreconditionError(
        "it does not use glibc, as the agent does. Run the service on a Python built for glibc");
  }
  Interpreter interpreter{.python = *python, .libc = *libc};
  FRAMETAP_ASSIGN(interpreter.abi, AbiOf(process, *python));
  interpreter.is_uwsgi_without_threads = IsUwsgiWithoutThreads(process, images);
  if (python->Find("malloc")) {
    interpreter.evaluation_loop = python->Find("_PyEval_EvalFrameDefault").value_or(Range{});
  }
  FRAMETAP_TRY(FindFunctions(images, interpreter));
  FRAMETAP_TRY(PlaceStub(process, images, interpreter));
  return interpreter;
}

bool Interpreter::IsOwnCode(uint64_t address) const {
  return evaluation_loop ? evaluation_loop->Contains(address) : python.HasCodeAt(address);
}

}  // namespace frametap::attach
