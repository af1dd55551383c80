#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "agent/uplink/function_table.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// The batches that the collector has not acknowledged, oldest first. Thread-safe.
class Backlog {
 public:
  struct Item {
    uint64_t agent_id;
    uint64_t sequence;
    // Serialised, which takes a fraction of the memory.
    std::string batch;
    std::vector<SharedFunction> functions;
  };

  explicit Backlog(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // False if it does not fit. An agent's last batch has some extra room if it holds no data, so
  // that its end and its gaps still get through.
  bool Add(const v1::Batch& batch, std::vector<SharedFunction> functions);

  // Waits for an item that has not been sent on this connection. Null after Disconnect.
  std::shared_ptr<const Item> NextToSend();

  // False if that is not the oldest item sent. A rejected batch is sent again as a gap.
  bool Acknowledge(const v1::Acknowledgement& acknowledgement);

  // Every item is unsent again.
  void Connect();
  void Disconnect();

  bool IsEmpty();
  bool IsConnected();

 private:
  const size_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<const Item>> items_;
  size_t bytes_ = 0;
  size_t sent_ = 0;
  bool connected_ = false;
};

}  // namespace frametap::uplink
