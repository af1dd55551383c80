// What each RPC asks of its caller. One that is not in the table is denied to everyone.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/wire/token_list.h"

namespace frametap {

struct Method {
  enum Kind : uint8_t {
    kOpen,  // It takes no token.
    kLight,
    kHeavy,  // It reads a range of data, so only a few run at once.
  };

  std::string_view path;
  std::optional<Role> role;  // With none, any token will do.
  Kind kind = kLight;
};

// `path` is `/package.Service/Method`. Null if it is not in the table.
const Method* FindMethod(std::string_view path);

}  // namespace frametap
