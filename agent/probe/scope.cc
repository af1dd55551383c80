#include "agent/probe/scope.h"

#include "agent/cpython/errors.h"
#include "agent/cpython/qualified_name.h"
#include "agent/hook/functions.h"

namespace frametap::probe {

ProbeScope& CurrentScope() {
  static auto* const scope = new ProbeScope;
  return *scope;
}

bool MayCapture(const cpython::Frame* frame) {
  if (!CurrentScope().IsLimited()) return true;
  const cpython::SavedError saved;
  return CurrentScope()
      .Refusal(hook::FullName(cpython::GlobalsOf(frame), cpython::QualifiedNameOf(frame)))
      .empty();
}

}  // namespace frametap::probe
