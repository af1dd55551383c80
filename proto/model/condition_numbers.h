#pragma once

#include <compare>
#include <optional>

#include "proto/model/condition_program.h"

namespace frametap::condition {

constexpr bool IsNumber(ValueKind kind) {
  return (kind >= ValueKind::kBool && kind <= ValueKind::kFloat) || kind == ValueKind::kNumber;
}

// Exactly, as Python does across bool, int, float and Decimal. Nothing if the digits of one are not
// all known, or if Python would signal an error.
std::optional<std::partial_ordering> OrderNumbers(const Datum& left, const Datum& right);

}  // namespace frametap::condition
