// Whatever passes validation can be merged and decoded. The input is merged into a valid request,
// so that mutations reach the inner checks, and also serves as the raw columns of a trace block.
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cstdint>
#include <cstdlib>

#include "proto/wire/compression.h"
#include "server/ingest/parts.h"
#include "server/ingest/validation.h"
#include "server/store/profile_merger.h"
#include "tests/unit/server/synthetic.h"

namespace frametap {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

void Use(v1::ConnectRequest request) {
  if (!Screen(request).ok()) return;
  ProfileMerger merger;
  for (const v1::ProfileWindow& window : request.batch().windows()) merger.Add(ProfileOf(window));
  Require(SubtreeTimes(std::move(merger).Finish(3).tree()).size() <= 3);
  for (const v1::TraceBlock& block : request.batch().trace_blocks()) {
    TraceBlockReader reader(block);
    uint32_t count = 0;
    for (TraceEvent event{}; reader.Next(&event); ++count) {
      Require(event.unix_ns >= block.start_unix_ns() && event.unix_ns <= block.end_unix_ns());
      Require(!OpensFrame(event.kind) ||
              static_cast<int>(event.operand) < block.function_ids_size());
    }
    Require(count == block.event_count());
  }
}

void Fuzz(uint8_t choice, const std::string& bytes) {
  google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  CountParts(stream).IgnoreError();

  static const v1::ConnectRequest valid = synthetic::FullRequest(1, 1);
  v1::ConnectRequest request = valid;
  v1::Batch& batch = *request.mutable_batch();
  v1::Profile profile = ProfileOf(batch.windows(0));
  v1::TraceBlock& block = *batch.mutable_trace_blocks(0);
  google::protobuf::MessageLite* const parts[] = {&request, profile.mutable_functions(),
                                                  profile.mutable_tree(), &block,
                                                  batch.mutable_snapshots(0)};
  if (choice < std::size(parts)) {
    if (!parts[choice]->MergeFromString(bytes)) return;
    if (choice != 0) *batch.mutable_windows(0)->mutable_profile() = EncodeProfile(profile);
  } else {
    block.set_event_count(choice - std::size(parts));
    block.set_events(Compress(bytes.substr(0, bytes.size() / 2), Texture::kNoisy));
    block.set_times(Compress(bytes.substr(bytes.size() / 2), Texture::kNoisy));
  }
  Use(std::move(request));
}

}  // namespace
}  // namespace frametap

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) frametap::Fuzz(data[0] % 16, {data + 1, data + size});
  return 0;
}
