#include "proto/host/home.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "proto/host/descriptor.h"

namespace frametap {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string UserDirectory() {
  if (std::string home = Variable("HOME"); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> text{};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

// Keeps its number for good, so addresses stay valid when the home is deleted and made again.
int HomeDescriptor() {
  static const int number = open("/", O_PATH | O_CLOEXEC);
  return number;
}

}  // namespace

std::string HomePath() {
  fs::path path = Variable(kHomeVariable);
  if (path.empty()) {
    path = Variable("XDG_STATE_HOME");
    if (!path.is_absolute()) {
      path = UserDirectory();
      if (path.empty()) return "";
      path /= ".local/state";
    }
    path /= "frametap";
  }
  std::error_code error;
  return fs::absolute(path, error);
}

std::string HomeFile(std::string_view name) { return fs::path(HomePath()) / name; }

std::string PrepareHome() {
  const std::string path = HomePath();
  const auto problem = [&path](const std::string& cause) {
    return "cannot use '" + path + "' as Frametap's home: " + cause + ". Set " + kHomeVariable +
           " to a folder of your own";
  };
  if (path.empty()) return problem("this user has no home directory");
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return problem(error.message());
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status{};
  if (fstat(folder.get(), &status) != 0) return problem("it cannot be opened");
  if (status.st_uid != geteuid()) return problem("it belongs to another user");
  // A folder that holds other things keeps its mode. Our own files are private in any case.
  if ((status.st_mode & S_ISVTX) == 0 && fs::is_empty(path, error)) {
    fchmod(folder.get(), S_IRWXU);
  } else if ((status.st_mode & S_IWOTH) != 0) {
    return problem("every user can write to it");
  }
  if (dup3(folder.get(), HomeDescriptor(), O_CLOEXEC) < 0) {
    return problem(std::generic_category().message(errno));
  }
  return "";
}

std::string HomeSocketPath() {
  return "/proc/self/fd/" + std::to_string(HomeDescriptor()) + "/" + std::string(kSocketFile);
}

}  // namespace frametap
