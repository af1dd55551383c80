#include "server/query/export/tree_writers.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/value_quoting.h"
#include "proto/wire/status.h"
#include "server/query/export/pprof.pb.h"

namespace frametap {
namespace {

// Rows of the function table, innermost first.
std::vector<uint32_t> StackOf(const v1::CallTree& tree, int node) {
  std::vector<uint32_t> rows;
  for (; node >= 0; node = static_cast<int>(tree.parents(node)) - 1) {
    rows.push_back(tree.functions(node));
  }
  return rows;
}

// Gzip files join end to end, as the messages in them do.
absl::Status SendGzipped(pprof::Profile& piece, Sink<std::string> sink) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream plain(&bytes);
    google::protobuf::io::GzipOutputStream gzip(&plain);
    piece.SerializeToZeroCopyStream(&gzip);
  }
  piece.Clear();
  return sink(bytes);
}

}  // namespace

absl::Status WritePprof(const ProfileReader& reader, const NamedProfile& named,
                        Sink<std::string> sink) {
  pprof::Profile piece;
  int64_t texts = 0;
  size_t bytes = 0;
  const auto text = [&](const std::string& each) {
    piece.add_string_table(each);
    bytes += each.size();
    return texts++;
  };
  const auto send_if_full = [&] {
    return bytes < kExportPieceBytes ? absl::OkStatus() : (bytes = 0, SendGzipped(piece, sink));
  };
  text("");
  // The last type is the one that pprof shows unasked.
  for (const auto& [type, unit] : {std::pair("calls", "count"), std::pair("wall", "nanoseconds")}) {
    pprof::ValueType& sample_type = *piece.add_sample_type();
    sample_type.set_type(text(type));
    sample_type.set_unit(text(unit));
  }
  piece.set_time_nanos(absl::GetCurrentTimeNanos());
  if (named.quality.estimated()) piece.add_comment(text("Estimated from part of the time."));
  if (!named.quality.gaps().empty()) piece.add_comment(text("Some calls were lost."));

  uint64_t number = 0;
  for (const uint64_t id : named.profile.functions().ids()) {
    pprof::Function& function = *piece.add_function();
    function.set_id(++number);
    function.set_name(text(reader[id].name()));
    function.set_filename(text(reader[id].file()));
    function.set_start_line(reader[id].first_line());
    pprof::Location& location = *piece.add_location();
    location.set_id(number);
    location.add_line()->set_function_id(number);
    location.mutable_line(0)->set_line(reader[id].first_line());
    FRAMETAP_TRY(send_if_full());
  }
  const v1::CallTree& tree = named.profile.tree();
  for (int node = 0; node < tree.parents_size(); ++node) {
    pprof::Sample& sample = *piece.add_sample();
    for (const uint32_t row : StackOf(tree, node)) sample.add_location_id(row + 1);
    for (const uint64_t value : {tree.calls(node), tree.self_ns(node)}) {
      sample.add_value(static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX)));
    }
    bytes += sample.ByteSizeLong();
    FRAMETAP_TRY(send_if_full());
  }
  return SendGzipped(piece, sink);
}

absl::Status WriteFolded(const ProfileReader& reader, const NamedProfile& named,
                         Sink<std::string> sink) {
  // The format has no escapes, so a name must hold no separator.
  std::vector<std::string> names;
  for (const uint64_t id : named.profile.functions().ids()) {
    AppendPrintable(reader[id].name(), names.emplace_back());
    std::ranges::replace(names.back(), ';', ':');
  }
  const v1::CallTree& tree = named.profile.tree();
  std::string piece;
  for (int node = 0; node < tree.parents_size(); ++node) {
    if (tree.self_ns(node) == 0) continue;
    for (std::vector<uint32_t> stack = StackOf(tree, node); !stack.empty(); stack.pop_back()) {
      absl::StrAppend(&piece, names[stack.back()], stack.size() > 1 ? ";" : " ");
      if (piece.size() >= kExportPieceBytes) FRAMETAP_TRY(sink(std::exchange(piece, {})));
    }
    absl::StrAppend(&piece, tree.self_ns(node), "\n");
  }
  return sink(piece);
}

}  // namespace frametap
