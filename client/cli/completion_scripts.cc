// `completion`. Each script falls back on file names when completion.cc offers nothing.
#include "client/cli/arguments.h"
#include "client/cli/text.h"

namespace frametap::cli {
namespace {

constexpr const char* kBash = R"sh(_frametap() {
  local word words=() glued=
  # Bash cuts words at = and :, and replaces only the last piece.
  for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $glued || $word == [=:] ]]; then words[-1]+=$word; else words+=("$word"); fi
    [[ $word == [=:] ]] && glued=1 || glued=
  done
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
  COMPREPLY=("${COMPREPLY[@]#*=}")
}
complete -o default -F _frametap frametap
)sh";

constexpr const char* kZsh = R"sh(#compdef frametap
_frametap() {
  local -a found
  found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  found=(${found/$'\t'/:})
  if (( $#found )); then _describe frametap found; else _files; fi
}
if [[ $funcstack[1] == _frametap ]]; then _frametap "$@"; else compdef _frametap frametap; fi
)sh";

constexpr const char* kFish = R"sh(function __frametap_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program __complete $words "$current" 2>/dev/null; or __fish_complete_path "$current"
end
complete -c frametap -f -a '(__frametap_complete)'
)sh";

}  // namespace

absl::Status Completion(const Arguments& arguments) {
  const std::map<std::string, const char*> scripts = {
      {"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}};
  const auto script = scripts.find(arguments.shell);
  if (script == scripts.end()) {
    return absl::InvalidArgumentError("there is no completion for '" + arguments.shell +
                                      "'. Use bash, zsh or fish");
  }
  Print(script->second);
  return absl::OkStatus();
}

}  // namespace frametap::cli
