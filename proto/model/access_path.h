// Access paths: the steps from a root to one value inside it, such as `order.items[3]['dims']`.
// docs/capture.md gives the syntax. Paths are immutable, cheap to copy, and safe between threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/model/value_literal.h"

namespace frametap {

enum class AccessKind : uint8_t {
  kAttr = 0,
  kArrayItem = 1,
  kMapItem = 2,
  kAttrMissing = 3,
  kArrayItemMissing = 4,
  kMapItemMissing = 5,
};

// How a step names its child. The numbers are stored.
enum class StepForm : uint8_t {
  kAttr = 0,        // .text
  kIndex = 1,       // [index]
  kStringKey = 2,   // ['text']
  kLiteralKey = 3,  // [key=text], where text is the canonical form of a literal other than a string
  kOpaqueKey = 4,   // [<text #index>]: the type and position of a key that cannot be shown
};

// A step that borrows its text. A field that the form does not use is zero or empty.
struct StepView {
  static StepView Attr(std::string_view name) { return {StepForm::kAttr, 0, name}; }
  static StepView Index(int64_t index) { return {StepForm::kIndex, index, {}}; }
  static StepView Key(std::string_view key) { return {StepForm::kStringKey, 0, key}; }

  bool operator==(const StepView&) const = default;

  StepForm form = StepForm::kAttr;
  int64_t index = 0;
  std::string_view text;
};

struct AccessStep {
  AccessStep() = default;
  explicit AccessStep(StepView step, bool is_missing = false)
      : form(step.form), missing(is_missing), index(step.index), text(step.text) {}
  static AccessStep ForKey(const Literal& key);

  AccessKind kind() const;
  StepView view() const { return {form, index, text}; }
  size_t Hash() const;
  bool operator==(const AccessStep&) const = default;

  StepForm form = StepForm::kAttr;
  // The step leads to nothing: the other side of a comparison has this child, and this side hasn't.
  bool missing = false;
  int64_t index = 0;
  std::string text;
};

class AccessPath {
 public:
  // The root.
  AccessPath() = default;
  explicit AccessPath(std::span<const StepView> steps);

  // On failure, `error` says what was expected, and where.
  static std::optional<AccessPath> Parse(std::string_view text, std::string* error = nullptr);

  AccessPath Then(AccessStep step) const;
  AccessPath Attr(std::string_view name) const { return Then(AccessStep(StepView::Attr(name))); }
  AccessPath ArrayItem(int64_t index) const { return Then(AccessStep(StepView::Index(index))); }
  AccessPath MapItem(std::string_view key) const { return Then(AccessStep(StepView::Key(key))); }

  size_t depth() const { return last_ ? last_->depth : 0; }
  // These two need a depth above 0.
  const AccessPath& parent() const;
  const AccessStep& step() const { return last_->step; }

  // From the root down. The pointers live as long as this path.
  std::vector<const AccessStep*> Steps() const;
  bool IsPrefixOf(const AccessPath& other) const;
  // Valid, printable UTF-8, which parses back to an equal path.
  std::string ToString() const;
  size_t Hash() const { return last_ ? last_->hash : 0; }
  bool operator==(const AccessPath& other) const;

 private:
  struct Link {
    AccessStep step;
    size_t depth;
    size_t hash;
  };
  struct Node;

  std::shared_ptr<const Link> last_;
};

// Appends one step to the text of a path, which is empty for the root.
void AppendStep(StepView step, std::string& path);
std::string PathText(std::span<const StepView> steps);

// Whether a step comes next. The first step of a path needs no dot.
bool AtStep(const TextCursor& cursor, bool first);
// Reads one step, without any `?` after it.
std::optional<AccessStep> ParseStep(TextCursor& cursor, bool first);

}  // namespace frametap

template <>
struct std::hash<frametap::AccessPath> {
  size_t operator()(const frametap::AccessPath& path) const { return path.Hash(); }
};
