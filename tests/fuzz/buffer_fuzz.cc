// The uplink, reading shared memory that holds anything.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstring>

#include "agent/buffer/writer.h"
#include "agent/uplink/session.h"

namespace {

using frametap::buffer::Definition;
using frametap::buffer::FunctionKind;

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace buffer = frametap::buffer;
  FuzzedDataProvider input(data, size);
  frametap::Descriptor memory;
  const auto writer = buffer::Writer::Create({.agent_id = 1, .usual_chunks = 4}, 4, memory);

  // Some that are sound, so that records get past the check of their function.
  for (const auto kind :
       {FunctionKind::kPlain, FunctionKind::kGenerator, FunctionKind::kCoroutine}) {
    writer->AppendDefinitions(buffer::BytesOf(Definition{.name_bytes = 1, .kind = kind}));
    writer->AppendDefinitions("f");
  }
  while (input.remaining_bytes() > 0) {
    const auto action = input.ConsumeIntegralInRange(0, 9);
    const std::string bytes = input.ConsumeRandomLengthString(2000);
    if (action == 0) {
      writer->AppendDefinitions(bytes);
    } else if (action <= 4) {
      writer->SendMessage(static_cast<buffer::MessageType>(action), {bytes});
    } else if (action == 5) {
      constexpr size_t kCountersEnd = offsetof(buffer::Header, chunk_states) + 4;
      const auto offset = input.ConsumeIntegralInRange(sizeof(uint64_t), kCountersEnd - 1);
      std::memcpy(reinterpret_cast<char*>(&writer->header()) + offset, bytes.data(),
                  std::min(bytes.size(), kCountersEnd - offset));
    } else if (buffer::Chunk* chunk = writer->OpenChunk()) {
      std::memcpy(chunk->words.data(), bytes.data(), bytes.size());
      chunk->used = bytes.size() / sizeof(uint64_t);
    }
  }
  writer->Finish();

  frametap::uplink::Backlog backlog(size_t{1} << 20);
  frametap::uplink::Session(buffer::Reader::Open(memory), {}, backlog).Run();
  return 0;
}
