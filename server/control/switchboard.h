#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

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
  void Connect(uint64_t agent_id, const std::shared_ptr<CommandLine>& line);
  // Does nothing if the agent has moved to another line.
  void Disconnect(uint64_t agent_id, const CommandLine* line);

  // Null if the agent is not connected.
  std::shared_ptr<CommandLine> LineTo(uint64_t agent_id);

 private:
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<CommandLine>> lines_;
};

}  // namespace frametap
