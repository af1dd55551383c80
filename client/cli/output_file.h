#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "proto/host/descriptor.h"

namespace frametap::cli {

// The file that `-o` names, or stdout for `-`. It is opened at the first write, so a query that
// fails at once leaves an older file alone, and is removed unless finished, so that a part is never
// taken for the whole.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}
  ~OutputFile();

  absl::Status Write(std::string_view bytes);
  void Finish() { file_ = Descriptor(); }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace frametap::cli
