#pragma once

#include <functional>
#include <string>

#include "agent/uplink/backlog.h"
#include "proto/wire/credentials.h"

namespace frametap::uplink {

using CommandHandler = std::function<void(const v1::Command&)>;

// Streams the backlog to the collector, and connects again whenever the stream breaks. An empty
// `collector` is the local one, which this starts once: after that, `frametap stop` means stop.
// The files of `credentials` are read anew for each connection.
[[noreturn]] void SendForever(const std::string& collector, const Credentials& credentials,
                              Backlog& backlog, const CommandHandler& on_command);

}  // namespace frametap::uplink
