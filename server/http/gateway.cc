#include "server/http/gateway.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "frametap/v1/admin.pb.h"
#include "proto/model/value_quoting.h"
#include "proto/wire/status.h"
#include "server/http/call.h"

namespace frametap::http {
namespace {

namespace protobuf = google::protobuf;

constexpr const char* kJson = "application/json";
constexpr const char* kJsonLines = "application/jsonl";

// As in google/rpc/code.proto.
int HttpStatusOf(absl::StatusCode code) {
  constexpr int kByCode[] = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                             400, 409, 400, 501, 500, 503, 500, 401};
  const auto index = static_cast<size_t>(code);
  return index < std::size(kByCode) ? kByCode[index] : 500;
}

absl::StatusOr<std::string> JsonOf(const protobuf::Message& message) {
  std::string json;
  const auto status = protobuf::util::MessageToJsonString(message, &json);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

std::string ErrorLine(const absl::Status& status) {
  constexpr size_t kMaxMessageBytes = 2000;  // It may quote the request.
  protobuf::StringValue message;
  AppendValid(std::string(status.message().substr(0, kMaxMessageBytes)), *message.mutable_value());
  return absl::StrCat(R"({"error":{"status":")", absl::StatusCodeToString(status.code()),
                      R"(","message":)", JsonOf(message).value_or(R"("")"), "}}\n");
}

absl::StatusOr<const protobuf::MethodDescriptor*> FindMethod(const std::string& name) {
  const protobuf::MethodDescriptor* method =
      protobuf::DescriptorPool::generated_pool()->FindMethodByName(
          absl::StrReplaceAll(name, {{"/", "."}}));
  if (method == nullptr) {
    return absl::NotFoundError("there is no RPC '" + name +
                               "'. Names look like frametap.v1.QueryService/Top");
  }
  if (method->client_streaming()) {
    return absl::UnimplementedError("'" + name + "' takes a stream of requests, so it needs gRPC");
  }
  return method;
}

absl::StatusOr<std::string> AuthorizationOf(const httplib::Request& request) {
  // gRPC aborts on metadata that is not printable.
  std::string authorization = request.get_header_value("Authorization");
  if (authorization.empty() || !std::ranges::all_of(authorization, absl::ascii_isprint)) {
    return absl::UnauthenticatedError("send a token, as `Authorization: Bearer TOKEN`");
  }
  return authorization;
}

// Sends each response as a line, and then an error if there is one. `first` has been read already.
void Stream(std::shared_ptr<Call> call, const protobuf::Message* first,
            const std::atomic<bool>& open, httplib::Response& response) {
  const auto send_all = [call = std::move(call), first, &open](size_t, httplib::DataSink& sink) {
    const auto is_wanted = [&] { return open && sink.is_writable(); };
    const auto send = [&sink](const std::string& line) {
      return sink.write(line.data(), line.size());
    };
    absl::Status status;
    for (const protobuf::Message* message = first != nullptr ? first : call->Next(is_wanted);
         message != nullptr; message = call->Next(is_wanted)) {
      const absl::StatusOr<std::string> json = JsonOf(*message);
      status = json.status();
      if (!status.ok()) break;
      if (!open || !send(absl::StrCat(R"({"result":)", *json, "}\n"))) return false;
    }
    if (!open) return false;
    if (status.ok()) status = call->status();
    if (!status.ok()) send(ErrorLine(status));
    sink.done();
    return true;
  };
  response.set_chunked_content_provider(kJsonLines, send_all);
}

}  // namespace

void Fail(const absl::Status& status, httplib::Response& response, int http_status) {
  response.status = http_status != 0 ? http_status : HttpStatusOf(status.code());
  if (absl::IsUnauthenticated(status)) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(ErrorLine(status), kJson);
}

void Gateway::Answer(const std::string& name, const httplib::Request& request,
                     httplib::Response& response) const {
  if (const absl::Status status = Forward(name, request, response); !status.ok()) {
    Fail(status, response);
  }
}

void Gateway::AnswerScrape(const httplib::Request& request, httplib::Response& response) const {
  if (const absl::Status status = Scrape(request, response); !status.ok()) Fail(status, response);
}

absl::Status Gateway::Scrape(const httplib::Request& request, httplib::Response& response) const {
  FRAMETAP_ASSIGN(const std::string authorization, AuthorizationOf(request));
  FRAMETAP_ASSIGN(const protobuf::MethodDescriptor* method,
                  FindMethod("frametap.v1.AdminService/GetMetrics"));
  Call call(channel_, *method, authorization, v1::GetMetricsRequest());
  const auto is_open = [this] { return open_.load(); };
  while (const protobuf::Message* message = call.Next(is_open)) {
    v1::GetMetricsResponse metrics;
    metrics.CopyFrom(*message);
    response.set_content(metrics.text(), "text/plain; version=0.0.4; charset=utf-8");
  }
  return call.status();
}

absl::Status Gateway::Forward(const std::string& name, const httplib::Request& request,
                              httplib::Response& response) const {
  FRAMETAP_ASSIGN(const std::string authorization, AuthorizationOf(request));
  FRAMETAP_ASSIGN(const protobuf::MethodDescriptor* method, FindMethod(name));
  const std::unique_ptr<protobuf::Message> message = NewMessage(method->input_type());
  if (const auto parsed = protobuf::util::JsonStringToMessage(request.body, message.get());
      !parsed.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("the body is no ", method->input_type()->name(),
                                                   " in JSON: ", std::string(parsed.message())));
  }
  auto call = std::make_shared<Call>(channel_, *method, authorization, *message);

  // The library shows us the connection only once the HTTP status is sent. So a caller gets either
  // a status that says how the call began, or a call that ends as soon as the caller has gone.
  if (absl::StrContains(request.get_header_value("Accept"), kJsonLines)) {
    Stream(std::move(call), nullptr, open_, response);
    return absl::OkStatus();
  }
  const auto is_open = [this] { return open_.load(); };
  const protobuf::Message* first = call->Next(is_open);
  if (first == nullptr) FRAMETAP_TRY(call->status());
  if (first == nullptr || method->server_streaming()) {
    Stream(std::move(call), first, open_, response);
    return absl::OkStatus();
  }
  FRAMETAP_ASSIGN(const std::string json, JsonOf(*first));
  call->Next(is_open);
  FRAMETAP_TRY(call->status());
  response.set_content(json + "\n", kJson);
  return absl::OkStatus();
}

}  // namespace frametap::http
