#include "proto/model/access_path.h"

#include <utility>

namespace frametap {

struct AccessPath::Node : Link {
  Node(AccessPath path, AccessStep last) : Link{std::move(last)}, parent(std::move(path)) {
    depth = parent.depth() + 1;
    hash = parent.Hash() * 1000003 + step.Hash();
  }

  // Frees ancestors in a loop: a path can be deeper than the stack.
  ~Node() {
    while (parent.last_.use_count() == 1) parent = AccessPath(parent.parent());
  }

  AccessPath parent;
};

AccessStep AccessStep::ForKey(const Literal& key) {
  if (key.kind == Literal::Kind::kStr) return AccessStep(StepView::Key(key.text));
  AccessStep step;
  step.form = StepForm::kLiteralKey;
  AppendLiteral(key, step.text);
  return step;
}

AccessKind AccessStep::kind() const {
  if (form == StepForm::kAttr) return missing ? AccessKind::kAttrMissing : AccessKind::kAttr;
  if (form != StepForm::kIndex) return missing ? AccessKind::kMapItemMissing : AccessKind::kMapItem;
  return missing ? AccessKind::kArrayItemMissing : AccessKind::kArrayItem;
}

size_t AccessStep::Hash() const {
  const size_t key = (text.empty() ? 0 : std::hash<std::string>()(text)) + index;
  return key * 17 + static_cast<size_t>(form) * 2 + (missing ? 2 : 1);
}

AccessPath::AccessPath(std::span<const StepView> steps) {
  for (const StepView& step : steps) *this = Then(AccessStep(step));
}

std::optional<AccessPath> AccessPath::Parse(std::string_view text, std::string* error) {
  TextCursor cursor{text};
  AccessPath path;
  while (!cursor.AtEnd()) {
    std::optional<AccessStep> step = ParseStep(cursor, path.depth() == 0);
    if (!step) {
      if (error != nullptr) *error = cursor.ErrorText();
      return std::nullopt;
    }
    step->missing = cursor.Take("?");
    path = path.Then(std::move(*step));
  }
  return path;
}

AccessPath AccessPath::Then(AccessStep step) const {
  AccessPath path;
  path.last_ = std::make_shared<Node>(*this, std::move(step));
  return path;
}

const AccessPath& AccessPath::parent() const { return static_cast<const Node&>(*last_).parent; }

std::vector<const AccessStep*> AccessPath::Steps() const {
  std::vector<const AccessStep*> steps(depth());
  for (const AccessPath* path = this; path->last_; path = &path->parent()) {
    steps[path->depth() - 1] = &path->step();
  }
  return steps;
}

bool AccessPath::IsPrefixOf(const AccessPath& other) const {
  const AccessPath* ancestor = &other;
  while (ancestor->depth() > depth()) ancestor = &ancestor->parent();
  return *this == *ancestor;
}

std::string AccessPath::ToString() const {
  std::string text;
  for (const AccessStep* step : Steps()) {
    AppendStep(step->view(), text);
    if (step->missing) text += '?';
  }
  return text;
}

bool AccessPath::operator==(const AccessPath& other) const {
  if (depth() != other.depth() || Hash() != other.Hash()) return false;
  const AccessPath* a = this;
  for (const AccessPath* b = &other; a->last_ != b->last_; a = &a->parent(), b = &b->parent()) {
    if (a->step() != b->step()) return false;
  }
  return true;
}

}  // namespace frametap
