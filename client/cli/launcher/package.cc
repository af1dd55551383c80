#include "client/cli/launcher/package.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "client/cli/launcher/flags.h"

namespace frametap::launcher {
namespace {

namespace fs = std::filesystem;

// Where installers put packages when they put scripts in `prefix`/bin.
std::vector<fs::path> PackageFolders(const fs::path& prefix) {
  std::vector<fs::path> folders = {prefix};  // pip install --target
  for (const char* lib : {"lib", "lib64"}) {
    std::error_code error;
    for (fs::directory_iterator entry(prefix / lib, error), end; entry != end;
         entry.increment(error)) {
      if (!entry->path().filename().string().starts_with("python")) continue;
      folders.push_back(entry->path() / "site-packages");
      folders.push_back(entry->path() / "dist-packages");
    }
  }
  return folders;
}

}  // namespace

std::optional<std::string> FindPackage() {
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  if (error) return std::nullopt;
  // Several Pythons can share a prefix. The last to install is the one that wrote this program.
  std::optional<std::string> newest;
  fs::file_time_type newest_time = fs::file_time_type::min();
  for (const fs::path& folder : PackageFolders(program.parent_path().parent_path())) {
    const auto time = fs::last_write_time(folder / "frametap/_boot/sitecustomize.py", error);
    if (error || time <= newest_time) continue;
    newest = folder / "frametap";
    newest_time = time;
  }
  return newest;
}

int ExecProgram(std::string_view name, char** argv) {
  const std::optional<std::string> package = FindPackage();
  if (!package) {
    Complain(kPackageMissing);
    return kExitFailed;
  }
  const std::string program = *package + "/_bin/" + std::string(name);
  execv(program.c_str(), argv);
  const std::string reason = std::strerror(errno);
  Complain("cannot run " + program + ": " + reason + ": install frametap again");
  return kExitFailed;
}

}  // namespace frametap::launcher
