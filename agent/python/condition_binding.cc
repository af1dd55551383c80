#include "agent/python/condition_binding.h"

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "agent/capture/capture.h"
#include "agent/capture/live_condition.h"
#include "agent/python/capture_binding.h"
#include "agent/python/config_binding.h"
#include "agent/python/option_values.h"

namespace frametap::python {
namespace {

using capture::LiveRoot;

constexpr const char* kCapsuleName = "frametap.Condition";

struct Compiled {
  Condition condition;
  std::unique_ptr<const capture::Policy> policy;
  std::unique_ptr<const capture::LiveCondition> live;
};

class NamedValues final : public capture::Neighbours {
 public:
  explicit NamedValues(const capture::Policy& policy) : policy_(policy) {}

  // From a dict that no other thread has. False with an exception set.
  bool Read(PyObject* dict) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value) != 0;) {
      Py_ssize_t size = 0;
      const char* name = PyUnicode_AsUTF8AndSize(key, &size);
      if (name == nullptr) return false;
      values_.push_back({std::string_view(name, size), value});
    }
    return true;
  }

  LiveRoot Find(std::string_view name) const {
    const auto found = std::ranges::find(values_, name, &capture::NamedValue::name);
    return found == values_.end() ? LiveRoot() : LiveRoot{LiveRoot::State::kPresent, found->value};
  }

  capture::Secrets& FindSecrets() override {
    std::vector<std::byte> buffer(policy_.max_size());
    capture::Capture(policy_, secrets_, values_, buffer);
    return secrets_;
  }

 private:
  const capture::Policy& policy_;
  std::vector<capture::NamedValue> values_;
  capture::Secrets secrets_;
};

void Destroy(PyObject* capsule) {
  delete static_cast<Compiled*>(PyCapsule_GetPointer(capsule, kCapsuleName));
}

PyObject* Compile(PyObject* /*module*/, PyObject* arguments) {
  const char* text = nullptr;
  Py_ssize_t size = 0;
  if (PyArg_ParseTuple(arguments, "s#", &text, &size) == 0) return nullptr;
  const std::shared_ptr<const Options> options = EffectiveOptions();
  if (!options) return nullptr;
  std::string error;
  const std::optional<Condition> condition = Condition::Parse(std::string_view(text, size), &error);
  if (!condition) return RaiseProblem(error);
  auto compiled = std::make_unique<Compiled>(Compiled{*condition});
  compiled->policy = capture::Policy::Compile(*options, &error);
  if (!compiled->policy) return RaiseProblem(error);
  compiled->live = capture::LiveCondition::Compile(*condition, *compiled->policy, &error);
  if (!compiled->live) return RaiseProblem(error);
  PyObject* capsule = PyCapsule_New(compiled.get(), kCapsuleName, Destroy);
  if (capsule != nullptr) std::ignore = compiled.release();
  return capsule;
}

PyObject* VerdictObject(Verdict verdict) {
  if (verdict == Verdict::kUnknown) return cpython::NewRef(Py_None);
  return cpython::NewRef(verdict == Verdict::kTrue ? Py_True : Py_False);
}

PyObject* Judge(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  PyObject* values = nullptr;
  long long duration_ns = 0;  // NOLINT(google-runtime-int): the type of "L".
  if (PyArg_ParseTuple(arguments, "OOL", &capsule, &values, &duration_ns) == 0) return nullptr;
  const auto* compiled = static_cast<Compiled*>(PyCapsule_GetPointer(capsule, kCapsuleName));
  if (compiled == nullptr) return nullptr;
  const auto duration = duration_ns < 0 ? std::nullopt : std::optional<uint64_t>(duration_ns);
  if (const std::optional<std::string_view> encoded = CapturedBytes(values)) {
    return VerdictObject(compiled->condition.Judge({&*encoded, 1}, duration));
  }
  const cpython::Ref dict(PyDict_New());
  NamedValues named(*compiled->policy);
  if (!dict || PyDict_Update(dict.get(), values) < 0 || !named.Read(dict.get())) return nullptr;
  std::vector<LiveRoot> roots;
  for (const std::string& name : compiled->condition.roots()) roots.push_back(named.Find(name));
  return VerdictObject(compiled->live->Judge(roots, duration, named));
}

}  // namespace

bool AddCondition(PyObject* module) {
  static std::array<PyMethodDef, 3> functions = {{
      {"compile_condition", Compile, METH_VARARGS},
      {"judge", Judge, METH_VARARGS},
      {},
  }};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
