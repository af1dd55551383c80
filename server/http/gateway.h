#pragma once

#include <httplib.h>

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/status.h"

namespace grpc {
class Channel;
}

namespace frametap::http {

// Answers `POST /api/PACKAGE.SERVICE/METHOD` by making that call over `channel`, with Protobuf's
// JSON mapping both ways. It passes the caller's token on and judges nothing itself, so roles and
// the audit log are gRPC's. Thread-safe.
class Gateway {
 public:
  explicit Gateway(std::shared_ptr<grpc::Channel> channel) : channel_(std::move(channel)) {}

  // `name` is `PACKAGE.SERVICE/METHOD`. This must outlive the response.
  void Answer(const std::string& name, const httplib::Request& request,
              httplib::Response& response) const;

  // `GET /metrics`: the text of AdminService.GetMetrics, for Prometheus.
  void AnswerScrape(const httplib::Request& request, httplib::Response& response) const;

  // Cancels the calls under way, and any later ones.
  void Close() { open_ = false; }

 private:
  absl::Status Forward(const std::string& name, const httplib::Request& request,
                       httplib::Response& response) const;
  absl::Status Scrape(const httplib::Request& request, httplib::Response& response) const;

  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> open_ = true;
};

// Answers with the status as JSON. The HTTP status follows from it, unless one is given.
void Fail(const absl::Status& status, httplib::Response& response, int http_status = 0);

}  // namespace frametap::http
