#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/clickhouse/address.h"

namespace httplib {
class ClientImpl;
}

namespace frametap::clickhouse {

using Settings = std::multimap<std::string, std::string>;

// One ClickHouse server, over HTTP. Thread-safe, and a receiver may make a request of its own.
class Server {
 public:
  // Gives true for more, false for enough, or a failure to pass on.
  using Receiver = absl::FunctionRef<absl::StatusOr<bool>(std::string_view bytes)>;

  explicit Server(Address address);
  ~Server();

  // Gives UNAVAILABLE if nothing was sent, and ABORTED for any other failure of the server's.
  absl::Status Post(const Settings& settings, std::string body, Receiver receive);

  const std::string& host() const { return address_.host; }

 private:
  struct Idle {
    std::unique_ptr<httplib::ClientImpl> client;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<httplib::ClientImpl> TakeClient();

  const Address address_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace frametap::clickhouse
