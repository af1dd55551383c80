// Finds secrets inside a text by their shape, or by the name written before them. Takes time in
// proportion to the text, and does not allocate. Safe between threads; needs no GIL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "agent/capture/masks.h"
#include "agent/capture/secret_names.h"

namespace frametap::capture {

// How much to give a scan past the part that will be shown, so that it recognises a secret which
// straddles the cut.
inline constexpr size_t kLookahead = 256;

// Masks every secret that starts in the first `shown` bytes.
void FindSecrets(std::string_view text, size_t shown, const SecretNames& names, Masks& masks);

// A quick first look. If this is false, FindSecrets() would find nothing.
bool MayHoldSecret(std::string_view text);

// Bytes are often one chunk of a stream. This masks a value at either end of `chunk` whose name or
// other half lies in the next chunk or the one before.
void FindCutSecrets(std::string_view chunk, Masks& masks);

// By issuer, length and check digit.
bool IsCardNumber(std::string_view digits);
bool IsCardNumber(int64_t number);

}  // namespace frametap::capture
