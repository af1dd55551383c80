// Whatever is read from a file of tokens reads the same once it is written out again.
#include "proto/wire/token_list.h"

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using frametap::TokenList;
  // A hash is too long to be found by chance.
  std::string text;
  for (const char c : std::string(data, data + size)) {
    text += c == '!' ? "sha256:" + std::string(63, 'a') : std::string(1, c);
  }
  const TokenList list = TokenList::Parse(text, "tokens");
  std::string written;
  for (const frametap::TokenEntry& entry : list.entries) written += entry.Line();
  const TokenList again = TokenList::Parse(written, "tokens");
  if (again.entries != list.entries || !again.first_fault.ok()) std::abort();
  return 0;
}
