// The installed Python package, which holds everything but the launchers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace frametap::launcher {

inline constexpr std::string_view kPackageMissing =
    "cannot find the frametap package beside this program: install it again, and link to the "
    "program instead of copying it";

// The folder of the package that was installed together with this program.
std::optional<std::string> FindPackage();

// Becomes the package's program `name`. If that fails, says why and returns the exit code.
int ExecProgram(std::string_view name, char** argv);

}  // namespace frametap::launcher
