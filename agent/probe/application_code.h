#pragma once

#include "agent/cpython/frames.h"

#include <string>
#include <string_view>
#include <vector>

#include "proto/model/options.h"

namespace frametap::probe {

// Tells the application's own code: what lies outside the standard library and site-packages, and
// the packages that the `app` option names.
class ApplicationCode {
 public:
  explicit ApplicationCode(Strings packages);

  bool Has(const cpython::Frame* frame);

  // Whether any loaded module is. Call it outside OtherThreadsHeld.
  bool IsAnyLoaded() const;

 private:
  enum class Known : uint8_t { kNotYet, kOwn, kForeign };

  // `name` is a module's or a function's.
  bool Has(std::string_view name, std::string_view file) const;

  Strings packages_;
  std::string library_folder_;
  std::vector<Known> by_function_;
};

}  // namespace frametap::probe
