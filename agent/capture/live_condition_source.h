// Live objects as a source for the evaluator. It reads what a capture reads, and hides what a
// capture hides, but goes only where the condition leads. live_condition.h has the rules.
#pragma once

#include "agent/cpython/python.h"

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "agent/capture/policy.h"
#include "agent/capture/secrets.h"
#include "proto/model/condition_evaluator.h"

namespace frametap::capture {

struct Siblings;

struct LiveRoot {
  enum class State : uint8_t { kPresent, kMissing, kNotYetKnown };

  State state = State::kMissing;
  PyObject* value = nullptr;  // Borrowed.
  // If not empty, an encoded list in which a present root is found instead.
  std::string_view encoded;
};

// One step of a path, with what can be worked out beforehand.
struct LiveStep {
  static LiveStep For(StepView view, const Policy& policy);

  bool is_named() const {
    return !any && (view.form == StepForm::kAttr || view.form == StepForm::kStringKey);
  }

  StepView view;
  bool any = false;
  NameClass name = NameClass::kPlain;
  // Python's hash of the name, or -1 if there is none or it isn't ASCII.
  Py_hash_t hash = -1;
  const PatternStep* pattern = nullptr;
};

// Whether a field that is among the object's own attributes needs no further search.
constexpr bool KeepsFieldsInAttributes(Shape shape) { return shape >= Shape::kPydanticModel; }

// For one evaluation. It borrows all that it is given.
class LiveSource final : public condition::Source {
 public:
  LiveSource(const condition::Program& program, std::span<const std::vector<LiveStep>> paths,
             std::span<const LiveRoot> roots, const Policy& policy)
      : program_(program), paths_(paths), roots_(roots), policy_(policy) {}

  // Hides copies of `secrets` too, and keys that are secret. A test that meets one is in doubt.
  void LookForCopies(Secrets& secrets) { secrets_ = &secrets; }

  bool read_objects() const { return read_objects_; }

  Verdict AnyAt(const condition::Operand& operand, condition::Visitor visit) override;
  Verdict AnyChild(const condition::Datum& parent, const StepView* step, condition::Need need,
                   condition::Visitor visit) override;

 private:
  class Hold;
  struct Reader;
  using Steps = std::span<const LiveStep>;

  // What it costs to read a key or a value by a capture's own rules.
  static constexpr size_t kStepsPerRead = 4;

  struct KeyFacts {
    NameClass name;
    bool wanted;
    bool hidden;
  };

  // Who gets the values at the end of a path.
  struct Query {
    condition::Need need;
    condition::Visitor visit;
  };

  // live_condition_source.cc. `name` is what the way to `object` says of it.
  Verdict Follow(PyObject* object, NameClass name, Steps steps, const Query& query);
  Verdict FollowOther(PyObject* object, NameClass name, Steps steps, const Query& query);
  Verdict Enter(PyObject* object, Shape shape, Steps steps, const Query& query);
  Verdict InItems(PyObject* object, Shape shape, Steps steps, const Query& query);
  Verdict InDict(PyObject* dict, Steps steps, const Query& query);
  Verdict SearchDict(PyObject* dict, Steps steps, const Query& query);
  Verdict InFields(PyObject* object, Shape shape, Steps steps, const Query& query);
  Verdict SearchFields(PyObject* object, Shape shape, Steps steps, const Query& query);
  bool MayHideKey(PyObject* dict);

  // live_condition_values.cc
  Verdict VisitLeaf(PyObject* object, Shape shape, Steps steps, const Query& query);
  Verdict VisitInt(PyObject* object, const Query& query);
  Verdict VisitFloat(PyObject* object, const Query& query);
  Verdict VisitString(PyObject* string, const Query& query);
  Verdict VisitWideString(PyObject* string, const Query& query);
  Verdict VisitText(PyObject* object, ValueKind kind, cpython::Prefix text, const Query& query);
  Verdict VisitContainer(PyObject* object, Shape shape, const Query& query);
  Verdict VisitCaptured(PyObject* object, Steps steps, const Query& query);
  static Verdict VisitHidden(PyObject* object, Steps steps, const Query& query);
  bool CaptureOne(PyObject* object, std::span<std::byte> out, Value& value) const;
  NameClass AfterItem(PyObject* previous, bool pair) const;
  NameClass Relate(Siblings& siblings, NameClass name, PyObject* value) const;
  KeyFacts ReadKey(PyObject* key, PyObject* value, size_t position, StepView wanted,
                   Siblings& siblings) const;
  bool IsHiddenKey(PyObject* key) const;

  const condition::Program& program_;
  const std::span<const std::vector<LiveStep>> paths_;
  const std::span<const LiveRoot> roots_;
  const Policy& policy_;
  Secrets* secrets_ = nullptr;
  const Hold* held_ = nullptr;
  bool read_objects_ = false;
};

}  // namespace frametap::capture
