// Early returns for functions that give an absl::Status or absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns `expression`, a status, unless it is OK.
#define FRAMETAP_TRY(expression)                                               \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

// Moves the value of `expression`, a StatusOr, into `target`, or returns its status.
#define FRAMETAP_ASSIGN(target, expression) \
  FRAMETAP_ASSIGN_THROUGH(FRAMETAP_LINE_NAME(__LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define FRAMETAP_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return result.status();                 \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define FRAMETAP_LINE_NAME(line) FRAMETAP_PASTED_NAME(line)
#define FRAMETAP_PASTED_NAME(line) result_of_line_##line
