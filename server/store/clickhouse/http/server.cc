#include "server/store/clickhouse/http/server.h"

#include <httplib.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace frametap::clickhouse {
namespace {

// Less than any server keeps a connection, so that none is closed under a request.
constexpr std::chrono::seconds kIdleLife(2);
constexpr std::chrono::seconds kConnectWait(3);
constexpr std::chrono::seconds kAnswerWait(120);
constexpr size_t kMaxComplaintBytes = 400;

}  // namespace

Server::Server(Address address) : address_(std::move(address)) {}

Server::~Server() = default;

std::unique_ptr<httplib::ClientImpl> Server::TakeClient() {
  const std::lock_guard lock(mutex_);
  const auto oldest = std::chrono::steady_clock::now() - kIdleLife;
  std::erase_if(idle_, [oldest](const Idle& idle) { return idle.since < oldest; });
  std::unique_ptr<httplib::ClientImpl> client;
  if (!idle_.empty()) {
    client = std::move(idle_.back().client);
    idle_.pop_back();
    return client;
  }
  client = address_.tls ? std::make_unique<httplib::SSLClient>(address_.host, address_.port)
                        : std::make_unique<httplib::ClientImpl>(address_.host, address_.port);
  client->set_basic_auth(address_.user, address_.password);
  client->set_keep_alive(true);
  client->set_tcp_nodelay(true);
  client->set_connection_timeout(kConnectWait);
  client->set_read_timeout(kAnswerWait);
  client->set_write_timeout(kAnswerWait);
  return client;
}

absl::Status Server::Post(const Settings& settings, std::string body, Receiver receive) {
  httplib::Request request;
  request.method = "POST";
  request.path = httplib::append_query_params("/", {settings.begin(), settings.end()});
  request.set_header("Content-Type", "application/octet-stream");
  request.set_header("Accept-Encoding", "identity");
  request.body = std::move(body);
  bool refused = false;
  std::string complaint;
  absl::StatusOr<bool> more = true;
  request.response_handler = [&refused](const httplib::Response& response) {
    refused = response.status != 200;
    return true;
  };
  request.content_receiver = [&](const char* data, size_t size, auto /*offset*/, auto /*total*/) {
    if (refused) {
      complaint.append(data, std::min(size, kMaxComplaintBytes - complaint.size()));
      return true;
    }
    more = receive({data, size});
    return more.value_or(false);
  };

  std::unique_ptr<httplib::ClientImpl> client = TakeClient();
  httplib::Response response;
  httplib::Error error = httplib::Error::Success;
  const bool answered = client->send(request, response, error);
  if (!more.value_or(false)) return more.status();
  const std::string name = absl::StrCat("ClickHouse at ", address_.host, ":", address_.port);
  if (refused) {
    std::ranges::replace_if(complaint, [](char c) { return !absl::ascii_isprint(c); }, ' ');
    return absl::AbortedError(absl::StrCat(name, " says: ", absl::StripAsciiWhitespace(complaint)));
  }
  if (error == httplib::Error::Connection || error == httplib::Error::ConnectionTimeout) {
    return absl::UnavailableError("cannot reach " + name);
  }
  if (!answered) {
    return absl::AbortedError(absl::StrCat(name, " gave no answer: ", httplib::to_string(error)));
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back({std::move(client), std::chrono::steady_clock::now()});
  return absl::OkStatus();
}

}  // namespace frametap::clickhouse
