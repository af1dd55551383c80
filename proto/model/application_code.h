// Tells the application's own code from the standard library and installed packages.
#pragma once

#include <string_view>

#include "proto/model/options.h"

namespace frametap {

// `packages` count as the application's wherever they lie. `library_folder` is that of the standard
// library, with its last slash, or empty.
bool IsApplicationCode(std::string_view name, std::string_view file, const Strings& packages,
                       std::string_view library_folder);

// For those who cannot ask the interpreter: the start of `file` that is named as a standard
// library's folder is, or nothing.
std::string_view LibraryFolderIn(std::string_view file);

}  // namespace frametap
