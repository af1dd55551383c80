// A short cut to the commonest verdict. Most conditions are `path < number` or `path == 'text'`, or
// an `and` with such a test, and are false on nearly every call. The gate follows that one path
// through plain objects. At anything that is not plainly false it gives way to the evaluator, so it
// changes no verdict. The rules of live_condition.h apply.
#pragma once

#include "agent/cpython/python.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "agent/capture/live_condition_source.h"

namespace frametap::capture {

class LiveGate {
 public:
  // Nothing if the condition has no such test. It borrows its arguments.
  static std::optional<LiveGate> Find(const condition::Program& program,
                                      std::span<const std::vector<LiveStep>> paths,
                                      const Policy& policy);

  // Whether the condition is false, copies of secrets aside.
  bool IsFalse(std::span<const LiveRoot> roots, const condition::Settled* settled) const {
    const LiveRoot& root = roots[root_];
    return root.state == LiveRoot::State::kPresent && root.encoded.empty() &&
           (settled == nullptr || (settled->tests & test_) == 0) &&
           IsFalseBelow(root.value, steps_.data(), kMaxItems);
  }

 private:
  static constexpr size_t kMaxItems = 4096;

  bool IsFalseBelow(PyObject* object, const LiveStep* step, size_t max_items) const;
  bool IsFalseForItems(PyObject* sequence, const LiveStep* step, size_t max_items) const;
  bool IsFalseFor(PyObject* object) const;
  bool IsFalseForText(PyObject* string) const;

  const Policy* policy_ = nullptr;
  size_t root_ = 0;
  uint64_t test_ = 0;
  std::span<const LiveStep> steps_;  // After the root.
  std::optional<double> number_;     // The literal is either this or the text.
  std::string_view text_;
  // For a value that is less than the literal, equal to it, and greater.
  std::array<bool, 3> false_if_{};
};

}  // namespace frametap::capture
