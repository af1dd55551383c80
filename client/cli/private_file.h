#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "proto/host/descriptor.h"

namespace frametap::cli {

// A file that takes the place of `path` only once it is whole and durable. It has the owner and
// mode of the file that it replaces, and otherwise is for this user alone.
class PrivateFile {
 public:
  explicit PrivateFile(std::string path) : path_(std::move(path)) {}
  ~PrivateFile();

  absl::Status Write(std::string_view bytes);
  absl::Status Finish();

 private:
  absl::Status Failure() const;

  std::string path_;
  std::string draft_path_;
  Descriptor draft_;
};

absl::Status WritePrivateFile(const std::string& path, std::string_view text);

}  // namespace frametap::cli
