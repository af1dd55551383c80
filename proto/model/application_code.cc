#include "proto/model/application_code.h"

#include <algorithm>

namespace frametap {

bool IsApplicationCode(std::string_view name, std::string_view file, const Strings& packages,
                       std::string_view library_folder) {
  const auto is_within = [name](std::string_view package) {
    return name.starts_with(package) &&
           (name.size() == package.size() || name[package.size()] == '.');
  };
  if (std::ranges::any_of(packages, is_within)) return true;
  // Code with no file is generated or frozen, unless it is the program itself.
  if (file.empty() || file.starts_with('<')) return is_within("__main__");
  return !file.contains("/site-packages/") && !file.contains("/dist-packages/") &&
         (library_folder.empty() || !file.starts_with(library_folder));
}

std::string_view LibraryFolderIn(std::string_view file) {
  for (const std::string_view start : {"/lib/python3.", "/lib64/python3."}) {
    const size_t at = file.find(start);
    if (at != file.npos) return file.substr(0, file.find('/', at + start.size()) + 1);
  }
  return {};
}

}  // namespace frametap
