#include "agent/probe/probed_code.h"

#include <algorithm>

#include "agent/cpython/errors.h"
#include "agent/cpython/lines.h"
#include "agent/cpython/qualified_name.h"
#include "agent/cpython/variables.h"
#include "agent/hook/functions.h"
#include "agent/probe/loaded_code.h"
#include "agent/probe/variables.h"

namespace frametap::probe {
namespace {

Probes& ProbesToMatch() {
  static auto* const probes = new Probes;
  return *probes;
}

ProbedCode* ProbedCodeIn(uintptr_t word) {
  return word % 2 == 0 ? reinterpret_cast<ProbedCode*>(word) : nullptr;
}

RootSource FindRoot(const std::string& name, PyObject* interned, const PyCodeObject* code) {
  using Kind = RootSource::Kind;
  if (name == "@return") return {Kind::kReturn};
  if (name == "@exception") return {Kind::kException};
  if (name == "@duration") return {Kind::kDuration};
  if (name == "@request") return {Kind::kRequest};
  // From the back: before 3.11 an argument that is a cell has a second slot, which is the live one.
  for (int index = cpython::VariableCount(code) - 1; index >= 0; --index) {
    if (HasName(cpython::VariableName(code, index), name)) return {Kind::kVariable, index};
  }
  return {Kind::kGlobal, 0, interned};
}

Probes Matching(const cpython::Frame* frame) {
  Probes matching;
  if (ProbesToMatch().empty()) return matching;
  PyCodeObject* code = cpython::CodeOf(frame);
  const std::string name =
      hook::FullName(cpython::GlobalsOf(frame), cpython::QualifiedNameOf(frame));
  const std::string file = hook::Utf8Of(code->co_filename);
  const bool is_function = cpython::IsFunction(code);
  for (const std::shared_ptr<Probe>& probe : ProbesToMatch()) {
    if ((is_function && probe->MatchesName(name)) ||
        (probe->MatchesFile(file) &&
         std::ranges::binary_search(cpython::LinesOf(code), static_cast<int>(probe->line())))) {
      if (probe->IsAllowedIn(name)) matching.push_back(probe);
    }
  }
  return matching;
}

bool IsLooking(const Site& site) { return site.probe->looking(); }

}  // namespace

bool ProbedCode::WantsCalls() const {
  return calls_in_flight > 0 || std::ranges::any_of(call_sites, IsLooking);
}

bool ProbedCode::WantsLines() const { return std::ranges::any_of(line_sites, IsLooking); }

bool PrepareProbedCode() {
  return internal::slot.Claim([](void* word) {
    if (ProbedCode* probed = ProbedCodeIn(reinterpret_cast<uintptr_t>(word))) {
      const std::shared_ptr<ProbedCode> last = std::move(probed->self);
    }
  });
}

void SetProbesToMatch(Probes probes) {
  ProbesToMatch() = std::move(probes);
  internal::generation += 2;
}

ProbedCode* internal::Match(const cpython::Frame* frame) {
  const cpython::SavedError saved;
  PyCodeObject* code = cpython::CodeOf(frame);
  const Probes matching = Matching(frame);
  ProbedCode* probed = ProbedCodeIn(slot.Get(code));
  if (probed == nullptr && matching.empty()) {
    slot.Set(code, generation);
    return nullptr;
  }
  if (probed == nullptr) {
    auto made = std::make_shared<ProbedCode>();
    made->global_names = GlobalNamesOf(code);
    probed = made.get();
    slot.Set(code, reinterpret_cast<uintptr_t>(probed));
    if (ProbedCodeIn(slot.Get(code)) != probed) return nullptr;
    probed->self = std::move(made);
  }

  std::vector<Site> before = std::exchange(probed->call_sites, {});
  std::ranges::move(std::exchange(probed->line_sites, {}), std::back_inserter(before));
  for (const std::shared_ptr<Probe>& probe : matching) {
    if (!std::ranges::contains(before, probe, &Site::probe)) ++probe->counts.functions;
    Site site{probe, probed};
    for (size_t index = 0; index < probe->root_names().size(); ++index) {
      site.roots.push_back(
          FindRoot(probe->condition()->roots()[index], probe->root_names()[index].get(), code));
    }
    site.values.resize(site.roots.size());
    (probe->line() != 0 ? probed->line_sites : probed->call_sites).push_back(std::move(site));
  }
  probed->generation = generation;
  return probed;
}

}  // namespace frametap::probe
