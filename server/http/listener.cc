#include "server/http/listener.h"

#include <httplib.h>
#include <sys/socket.h>

#include <filesystem>
#include <future>

#include "absl/strings/str_cat.h"
#include "proto/wire/status.h"
#include "server/http/gateway.h"
#include "server/http/guard.h"

namespace frametap::http {
namespace {

using httplib::Request;
using httplib::Response;
using Handling = httplib::Server::HandlerResponse;

// Each request has one for as long as it lasts, and the rest wait.
constexpr size_t kThreads = 64;

// Versions of the library that lack this accessor set the same floor themselves.
void RequireTls12(auto& server) {
  if constexpr (requires { server.ssl_context(); }) {
    SSL_CTX_set_min_proto_version(server.ssl_context(), TLS1_2_VERSION);
  }
}

std::unique_ptr<httplib::Server> NewServer(const ListenerOptions& options) {
  if (options.tls_cert.empty()) return std::make_unique<httplib::Server>();
  auto server = std::make_unique<httplib::SSLServer>(
      options.tls_cert.c_str(), options.tls_key.c_str(),
      options.tls_client_ca.empty() ? nullptr : options.tls_client_ca.c_str());
  if (server->is_valid()) RequireTls12(*server);
  return server;
}

// Otherwise the library spends seconds of Brotli on an answer, and repeats it for any number of
// ranges. It has no setting for either. The request itself is not const.
void AskForPlainAnswer(const Request& request) {
  auto& plain = const_cast<Request&>(request);
  plain.headers.erase("Accept-Encoding");
  plain.headers.erase("Range");
  plain.ranges.clear();
}

class HttplibListener final : public Listener {
 public:
  HttplibListener(const ListenerOptions& options, std::shared_ptr<grpc::Channel> channel)
      : gateway_(std::move(channel)), server_(NewServer(options)) {
    Route(/*has_tls=*/!options.tls_cert.empty());
  }

  ~HttplibListener() override {
    gateway_.Close();
    // Stopping does nothing until the thread has got as far as listening.
    while (serving_.valid() && !server_->is_running() &&
           serving_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
    server_->stop();
  }

  absl::Status Listen(const ListenerOptions& options) {
    if (!server_->is_valid())
      return absl::InvalidArgumentError("cannot use the TLS files for HTTP");
    server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    // An idle connection would hold a thread, and a refused body would be read as the next request.
    server_->set_keep_alive_max_count(1).set_keep_alive_timeout(2);
    server_->set_tcp_nodelay(true).set_payload_max_length(kMaxRequestBytes);
    // The default is SO_REUSEPORT, with which a second collector would get some of the requests.
    server_->set_socket_options([this](int socket) {
      const int yes = 1;
      setsockopt(socket_ = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    port_ = options.port != 0 ? options.port : server_->bind_to_any_port(options.host);
    if (port_ < 0 || (options.port != 0 && !server_->bind_to_port(options.host, port_))) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot serve HTTP on port ", options.port, " of ", options.host,
          ". Check that this host has that address, and that no other program uses the port"));
    }
    listen(socket_, SOMAXCONN);  // The library's queue of five is too short for one page.
    serving_ = std::async(std::launch::async, [this] { server_->listen_after_bind(); });
    return absl::OkStatus();
  }

  int port() const override { return port_; }

 private:
  void Route(bool has_tls) {
    server_->set_default_headers(SafetyHeaders());
    server_->set_pre_routing_handler([has_tls](const Request& request, Response& response) {
      AskForPlainAnswer(request);
      const std::optional<Refusal> refusal = Screen(request, has_tls);
      if (!refusal) return Handling::Unhandled;
      Fail({refusal->http_status == 403 ? absl::StatusCode::kPermissionDenied
                                        : absl::StatusCode::kInvalidArgument,
            refusal->message},
           response, refusal->http_status);
      return Handling::Handled;
    });
    server_->Post("/api/(.{1,200})", [this](const Request& request, Response& response) {
      gateway_.Answer(request.matches[1], request, response);
    });
    server_->Get("/metrics", [this](const Request& request, Response& response) {
      gateway_.AnswerScrape(request, response);
    });

    std::error_code error;
    const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
    server_->set_mount_point("/", program.parent_path().parent_path() / "_web");
    server_->Get("/", [](const Request& /*request*/, Response& response) {
      Fail(absl::NotFoundError("this collector was built without the dashboard's pages"), response);
    });
  }

  Gateway gateway_;
  const std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  int port_ = 0;
  std::future<void> serving_;  // Last, since its destructor waits for the threads.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const ListenerOptions& options,
                                                          std::shared_ptr<grpc::Channel> channel) {
  auto listener = std::make_unique<HttplibListener>(options, std::move(channel));
  FRAMETAP_TRY(listener->Listen(options));
  return listener;
}

}  // namespace frametap::http
