#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "agent/buffer/writer.h"
#include "proto/model/options.h"

namespace frametap::runtime {

uint64_t RandomId();

// The process's way to its uplink. It keeps no descriptor, since the application may close them all
// and use their numbers again. For one thread at a time; needs no GIL.
class UplinkLink {
 public:
  // Reads the environment. In place of a program there may be a buffer::GuestName, where someone
  // else keeps an uplink running. So does a sidecar, if the environment names one.
  UplinkLink(std::string program, Options options);

  const std::string& tree() const { return tree_; }

  // Makes a buffer and hands it to the tree's uplink, which it starts if there is none. It does not
  // wait for the uplink. Null on failure, with the reason in `error`.
  std::unique_ptr<buffer::Writer> Connect(buffer::Identity identity, std::string* error);

  // Whether the uplink that was given this buffer has died. Call it about once a second.
  bool HasDied(const buffer::Header& header);

 private:
  std::string SocketName() const;
  // Returns 0 or an errno value.
  int HandOver(Descriptor memory);
  int HandToSidecar(Descriptor memory);
  bool HasNewSidecar() const;

  std::string program_;
  Options options_;
  std::string home_;
  std::string tree_;
  std::optional<std::string> sidecar_path_;
  int64_t sidecar_birth_ns_ = 0;  // Of the one that has the buffer, if any does.
  uint64_t heartbeat_ = 0;
  int64_t heartbeat_ns_ = 0;
  int64_t patience_ns_;
};

}  // namespace frametap::runtime
