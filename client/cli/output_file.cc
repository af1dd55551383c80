#include "client/cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace frametap::cli {

OutputFile::~OutputFile() {
  struct stat status{};
  if (file_ && path_ != "-" && lstat(path_.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    unlink(path_.c_str());
  }
}

absl::Status OutputFile::Write(std::string_view bytes) {
  if (!file_) {
    file_ = Descriptor(path_ == "-"
                           ? dup(STDOUT_FILENO)
                           : open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  }
  while (!bytes.empty()) {
    const ssize_t written = file_ ? write(file_.get(), bytes.data(), bytes.size()) : -1;
    if (written < 0) return absl::ErrnoToStatus(errno, "cannot write " + path_);
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

}  // namespace frametap::cli
