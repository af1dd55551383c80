#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace frametap::cli {

// The source text on this machine of the files that snapshots name. A service chooses those names,
// so only regular `.py` files of up to 2 MB are read.
class SourceFiles {
 public:
  // Shortened, and not yet printable. Empty if it cannot be had.
  std::string Line(const std::string& file, uint32_t line);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace frametap::cli
