#pragma once

#include <map>
#include <string>
#include <string_view>

#include "proto/model/option_table.h"
#include "proto/model/options.h"

namespace frametap {

// Options, with which of them were set and where. A value type. After a problem, the option in
// question is as it was.
class Settings {
 public:
  const Options& options() const { return options_; }

  bool IsSet(const OptionSpec& spec) const { return sources_.contains(&spec); }
  // Such as "FRAMETAP_DEPTH" or "/srv/shop/frametap.toml:3". "default" if it isn't set.
  std::string_view Source(const OptionSpec& spec) const;

  // Replaces the value. `source` is not empty.
  Problem Set(const OptionSpec& spec, const Strings& items, std::string source);
  void Discard(const OptionSpec& spec);

  // Takes every option that is set in `higher`. Labels and redaction rules add up, so that naming
  // one more secret never reveals another.
  Problem Overlay(const Settings& higher);

  // Like Mangle(options()), but with the options that were set to their default too: in a child,
  // those must still beat the file.
  std::string Mangle() const;
  // Sets the options that a mangled string names.
  Problem Demangle(std::string_view text, const std::string& source);

 private:
  Options options_;
  std::map<const OptionSpec*, std::string> sources_;
};

}  // namespace frametap
