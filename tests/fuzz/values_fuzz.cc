// Any bytes can be walked, shown and compared, valid or not, and all that is shown is valid UTF-8.
#include "proto/model/values.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "proto/model/mismatch.h"
#include "proto/model/utf8.h"
#include "proto/model/value_display.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using frametap::Value;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const Value list = frametap::ReadValues(bytes);
  if (frametap::Validate(bytes) && list.kind != frametap::ValueKind::kObject) std::abort();
  // Random bytes seldom get a list's header right, so they also stand as its content.
  Value content{{.kind = frametap::ValueKind::kObject}};
  content.encoded_children = bytes;
  for (const Value& root : {list, content}) {
    frametap::Walk(root, [&](std::span<const frametap::StepView> path, const Value& value) {
      for (const std::string& text :
           {frametap::PathText(path), DisplayText(value), PlainText(value), JsonText(value)}) {
        if (!frametap::IsUtf8(text)) std::abort();
      }
      Find(root, frametap::AccessPath(path));
      return true;
    });
    Diff(root, content);
  }
  return 0;
}
