#include "agent/python/live_mismatch.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "agent/capture/children.h"
#include "agent/capture/forms.h"
#include "agent/python/live_children.h"

namespace frametap::python {
namespace {

using capture::Shape;
using cpython::NewRef;
using cpython::Ref;

using Addresses = std::pair<PyObject*, PyObject*>;

struct HashAddresses {
  size_t operator()(const Addresses& pair) const {
    return reinterpret_cast<size_t>(pair.first) * 31 + reinterpret_cast<size_t>(pair.second);
  }
};

Shape ShapeOf(PyObject* object) {
  if (PyDict_CheckExact(object)) return Shape::kDict;
  return PyList_CheckExact(object) ? Shape::kList : capture::ShapeOf(Py_TYPE(object));
}

// Whether C code keeps state in it that its fields do not show.
bool IsOpaque(PyObject* object) {
  const PyTypeObject* base = Py_TYPE(object);
  while (!cpython::IsNative(base)) base = base->tp_base;
  if (base == &PyBaseObject_Type) return Py_TYPE(object) == base;
  if (PyTuple_Check(object) || cpython::ShortName(base) == "SimpleNamespace") return false;
  return base->tp_basicsize > PyBaseObject_Type.tp_basicsize;
}

// 1, 0, or -1 on failure. Two values that each differ from themselves are NaNs, and equal here.
int EqualLeaves(PyObject* a, PyObject* b, Shape shape) {
  if (shape == Shape::kBytesIo) return capture::BytesOf(a, shape) == capture::BytesOf(b, shape);
  const auto equal = [](PyObject* x, PyObject* y) {
    const Ref result(PyObject_RichCompare(x, y, Py_EQ));
    return result ? PyObject_IsTrue(result.get()) : -1;
  };
  const int same = equal(a, b);
  if (same != 0) return same;
  int reflexive = equal(a, a);
  if (reflexive == 0) reflexive = equal(b, b);
  return reflexive < 0 ? -1 : 1 - reflexive;
}

// The walk keeps its own stack, since values can be nested deeper than the thread's.
class Differ {
 public:
  explicit Differ(size_t limit) : limit_(limit) {}

  std::optional<std::vector<Mismatch>> Run(PyObject* a, PyObject* b) {
    if (!Enter({StepForm::kAttr, 0, {}, Ref(NewRef(a)), Ref(NewRef(b))})) return std::nullopt;
    while (!levels_.empty() && found_.size() < limit_) {
      if (pending_.size() == levels_.back().first_pending) {
        Leave();
        continue;
      }
      ChildPair pair = std::move(pending_.back());
      pending_.pop_back();
      if (!Enter(std::move(pair))) return std::nullopt;
    }
    return std::move(found_);
  }

 private:
  // A pair of containers whose children are being compared.
  struct Level {
    ChildPair pair;
    size_t first_pending;
    size_t found_before;
    size_t cycles_before;
    bool shared;
    std::optional<AccessPath> path;  // Made when a mismatch needs it.
  };

  struct Visit {
    // These keep the addresses from being reused.
    Ref a;
    Ref b;
    bool equal = false;
  };

  const AccessPath& ParentPath() {
    size_t known = levels_.size() - 1;
    while (!levels_[known].path) --known;
    for (size_t i = known + 1; i < levels_.size(); ++i) {
      levels_[i].path = levels_[i - 1].path->Then(levels_[i].pair.Step(false));
    }
    return *levels_.back().path;
  }

  bool Report(const ChildPair& pair) {
    found_.push_back(levels_.empty() ? Mismatch()
                                     : Mismatch{ParentPath().Then(pair.Step(!pair.a)),
                                                ParentPath().Then(pair.Step(!pair.b))});
    return true;
  }

  bool Enter(ChildPair pair) {
    PyObject* a = pair.a.get();
    PyObject* b = pair.b.get();
    if (a == b) return true;
    if (a == nullptr || b == nullptr || Py_TYPE(a) != Py_TYPE(b)) return Report(pair);
    const Shape shape = ShapeOf(a);
    const bool leaf = shape < Shape::kNumpyArray || shape == Shape::kSet ||
                      (shape == Shape::kObject && IsOpaque(a));
    if (leaf) {
      const int equal = EqualLeaves(a, b, shape);
      return equal > 0 || (equal == 0 && Report(pair));
    }
    // What only its parent and this walk hold cannot be reached a second way.
    const bool shared = levels_.empty() || Py_REFCNT(a) > 2 || Py_REFCNT(b) > 2;
    if (shared) {
      const auto [visit, added] = visits_.try_emplace({a, b}, Ref(NewRef(a)), Ref(NewRef(b)));
      if (!added) {
        cycles_ += visit->second.equal ? 0 : 1;
        return true;
      }
    }
    const size_t first = pending_.size();
    levels_.push_back({std::move(pair), first, found_.size(), cycles_, shared});
    if (levels_.size() == 1) levels_.back().path.emplace();
    if (!Expand(a, b, shape)) return false;
    std::reverse(pending_.begin() + first, pending_.end());
    return true;
  }

  // Arrays and mapping proxies are compared through plain copies.
  bool Expand(PyObject* a, PyObject* b, Shape shape) {
    if (shape != Shape::kNumpyArray && shape != Shape::kArray && shape != Shape::kMappingProxy) {
      return PairChildren(a, b, shape, pending_);
    }
    if (shape == Shape::kNumpyArray) {
      for (const char* name : {"shape", "dtype"}) {
        ChildPair facts{StepForm::kAttr, 0, Ref(PyUnicode_FromString(name))};
        if (facts.key) facts.a.reset(PyObject_GetAttr(a, facts.key.get()));
        if (facts.a) facts.b.reset(PyObject_GetAttr(b, facts.key.get()));
        const int equal = facts.b ? EqualLeaves(facts.a.get(), facts.b.get(), shape) : -1;
        if (equal != 1) return equal == 0 && Report(facts);
      }
    }
    const bool mapping = shape == Shape::kMappingProxy;
    const auto copy = [mapping](PyObject* object) {
      if (mapping)
        return Ref(PyObject_CallOneArg(reinterpret_cast<PyObject*>(&PyDict_Type), object));
      Ref items(PyObject_CallMethod(object, "tolist", nullptr));
      // An array with no dimensions gives its one item.
      return items && !PyList_CheckExact(items.get()) ? Ref(Py_BuildValue("[O]", items.get()))
                                                      : std::move(items);
    };
    const Ref plain_a = copy(a);
    const Ref plain_b = plain_a ? copy(b) : nullptr;
    return plain_b && PairChildren(plain_a.get(), plain_b.get(),
                                   mapping ? Shape::kDict : Shape::kList, pending_);
  }

  // A pair that differs is compared again under each path to it, unless it is part of a cycle.
  void Leave() {
    const Level& level = levels_.back();
    if (level.shared) {
      const auto visit = visits_.find({level.pair.a.get(), level.pair.b.get()});
      if (found_.size() == level.found_before) {
        visit->second.equal = true;
      } else if (cycles_ == level.cycles_before) {
        visits_.erase(visit);
      }
    }
    levels_.pop_back();
  }

  size_t limit_;
  size_t cycles_ = 0;
  std::vector<Mismatch> found_;
  std::vector<ChildPair> pending_;  // The next one last.
  std::vector<Level> levels_;
  std::unordered_map<Addresses, Visit, HashAddresses> visits_;
};

}  // namespace

std::optional<std::vector<Mismatch>> DiffObjects(PyObject* a, PyObject* b, size_t limit) {
  return Differ(limit).Run(a, b);
}

}  // namespace frametap::python
