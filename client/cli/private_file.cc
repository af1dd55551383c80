#include "client/cli/private_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "proto/wire/status.h"

namespace frametap::cli {

PrivateFile::~PrivateFile() {
  if (draft_) unlink(draft_path_.c_str());
}

absl::Status PrivateFile::Write(std::string_view bytes) {
  if (!draft_) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::exists(path_, error)) {
      if (!fs::is_regular_file(path_, error)) {
        return absl::FailedPreconditionError("cannot write " + path_ + ": it is no regular file");
      }
      path_ = fs::canonical(path_, error);  // A link stays one.
    }
    draft_path_ = path_ + ".XXXXXX";
    draft_ = Descriptor(mkostemp(draft_path_.data(), O_CLOEXEC));
    if (!draft_) return Failure();
  }
  while (!bytes.empty()) {
    const ssize_t written = write(draft_.get(), bytes.data(), bytes.size());
    if (written < 0) return Failure();
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status PrivateFile::Finish() {
  FRAMETAP_TRY(Write({}));
  // Root may well edit the file of the collector's user.
  if (struct stat old{};
      stat(path_.c_str(), &old) == 0 && (fchown(draft_.get(), old.st_uid, old.st_gid) != 0 ||
                                         fchmod(draft_.get(), old.st_mode) != 0)) {
    return Failure();
  }
  if (fsync(draft_.get()) != 0 || std::rename(draft_path_.c_str(), path_.c_str()) != 0) {
    return Failure();
  }
  draft_ = Descriptor();
  return absl::OkStatus();
}

absl::Status PrivateFile::Failure() const {
  return absl::ErrnoToStatus(errno, "cannot write " + path_);
}

absl::Status WritePrivateFile(const std::string& path, std::string_view text) {
  PrivateFile file(path);
  FRAMETAP_TRY(file.Write(text));
  return file.Finish();
}

}  // namespace frametap::cli
