// A real collector process in a home of its own, and an uplink's end of a stream to it.
#pragma once

#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "frametap/v1/ingest.grpc.pb.h"
#include "proto/host/home.h"
#include "proto/wire/channel.h"
#include "proto/wire/local_collector.h"

namespace frametap {

// FRAMETAP_HOME while it lives. Its path is too long for a socket, and is not a valid URI.
class TemporaryHome {
 public:
  TemporaryHome() {
    folder_ = mkdtemp(folder_.data());
    setenv(kHomeVariable, (folder_ + "/a ?#%41" + std::string(150, 'x')).c_str(), 1);
  }
  ~TemporaryHome() {
    StopLocalCollector().IgnoreError();
    std::filesystem::remove_all(folder_);
  }

  const std::string& folder() const { return folder_; }

  // Zero if no collector serves this home.
  static pid_t CollectorPid() {
    const Descriptor lock(open(HomeFile("collector.lock").c_str(), O_RDWR | O_CLOEXEC));
    struct flock range = {.l_type = F_WRLCK};
    return fcntl(lock.get(), F_GETLK, &range) == 0 && range.l_type != F_UNLCK ? range.l_pid : 0;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "frametap-XXXXXX";
};

class FakeUplink {
 public:
  FakeUplink() {
    context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
    stream_ = v1::IngestService::NewStub(OpenChannel("").value())->Connect(&context_);
  }
  ~FakeUplink() { context_.TryCancel(); }

  bool Write(const v1::ConnectRequest& request) { return stream_->Write(request); }
  std::optional<v1::ConnectResponse> ReadAny() {
    v1::ConnectResponse response;
    return stream_->Read(&response) ? std::optional(response) : std::nullopt;
  }
  // Passes over SetProbes.
  std::optional<v1::ConnectResponse> Read() {
    std::optional<v1::ConnectResponse> response = ReadAny();
    while (response && response->command().has_set_probes()) response = ReadAny();
    return response;
  }
  // Waits for the acknowledgement, and returns its rejection.
  std::string Deliver(const v1::ConnectRequest& request) {
    Write(request);
    const std::optional<v1::ConnectResponse> response = Read();
    return response && response->has_acknowledgement() ? response->acknowledgement().rejection()
                                                       : "no acknowledgement";
  }
  void Cancel() { context_.TryCancel(); }
  grpc::Status Finish() { return stream_->Finish(); }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ConnectRequest, v1::ConnectResponse>> stream_;
};

}  // namespace frametap
