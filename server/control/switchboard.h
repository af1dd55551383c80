#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap {

// The way back to an uplink.
class CommandLine {
 public:
  virtual ~CommandLine() = default;

  // Thread-safe, and does not block. The command is lost if the line is closing.
  virtual void Send(const v1::Command& command) = 0;
};

// Knows which line reaches each connected agent. Thread-safe.
class Switchboard {
 public:
  struct Subscriber {
    v1::Process process;
    std::shared_ptr<CommandLine> line;
  };

  // Returns whether the agent is new to this line.
  bool Connect(const v1::Process& process, const std::shared_ptr<CommandLine>& line);
  // Does nothing if the agent has moved to another line.
  void Disconnect(uint64_t agent_id, const CommandLine* line);

  // Null if the agent is not connected.
  std::shared_ptr<CommandLine> LineTo(uint64_t agent_id);
  std::vector<Subscriber> SubscribersOf(const std::string& service);

 private:
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, Subscriber> subscribers_;
};

}  // namespace frametap
