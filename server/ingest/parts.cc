#include "server/ingest/parts.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/str_cat.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap {
namespace {

namespace pb = google::protobuf;
using Wire = pb::internal::WireFormatLite;

// No message contains its own type, so the recursion is shallow.
void Count(pb::io::CodedInputStream& input, const pb::Descriptor& type, size_t& parts) {
  for (uint32_t tag = 0; parts <= kMaxRequestParts && (tag = input.ReadTag()) != 0;) {
    const pb::FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    const Wire::WireType wire_type = Wire::GetTagWireType(tag);
    const bool is_delimited = wire_type == Wire::WIRETYPE_LENGTH_DELIMITED;
    // A group is no part of the protocol, and could hide any number of fields.
    if (wire_type == Wire::WIRETYPE_START_GROUP) parts += kMaxRequestParts;
    if (is_delimited || field == nullptr) ++parts;
    if (is_delimited && field != nullptr && field->message_type() != nullptr) {
      const auto limit = input.ReadLengthAndPushLimit();
      Count(input, *field->message_type(), parts);
      input.PopLimit(limit);
    } else if (!Wire::SkipField(&input, tag)) {
      return;
    }
  }
}

absl::Status Limit(pb::io::CodedInputStream& input, const pb::Descriptor& type) {
  size_t parts = 0;
  Count(input, type, parts);
  if (parts <= kMaxRequestParts) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a request holds more than ", kMaxRequestParts, " messages and strings"));
}

}  // namespace

absl::Status CountParts(pb::io::ZeroCopyInputStream& request) {
  pb::io::CodedInputStream input(&request);
  return Limit(input, *v1::ConnectRequest::descriptor());
}

absl::Status CountParts(std::string_view message, const pb::Descriptor& type) {
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                 static_cast<int>(message.size()));
  return Limit(input, type);
}

}  // namespace frametap
