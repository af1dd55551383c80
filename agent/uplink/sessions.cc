#include "agent/uplink/sessions.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "agent/buffer/handover.h"
#include "agent/uplink/session.h"

namespace frametap::uplink {

void Sessions::Start(Descriptor connection) {
  if (!buffer::TrustedPeer(connection)) return;
  ++running_;
  std::thread([this, connection = std::move(connection)]() mutable {
    Serve(std::move(connection));
    --running_;
  }).detach();
}

void Sessions::Serve(Descriptor connection) {
  const pid_t pid = buffer::TrustedPeer(connection).value_or(0);
  std::optional<buffer::Handover> handover = buffer::ReceiveHandover(connection);
  if (!handover) return;  // An agent checking that we are here.
  ProcessHandles process = ProcessHandles::OfPeer(Descriptor(std::move(connection)));
  std::string error = "its memory is not an agent's of this version";
  std::unique_ptr<buffer::Reader> reader = buffer::Reader::Open(handover->memory);
  const std::optional<Options> options = Demangle(handover->options, &error);
  handover.reset();  // That descriptor would keep the writer's lock alive.
  if (reader == nullptr || !options) {
    spdlog::error("cannot serve a process: {}", error);
    return;
  }

  if (pid != 0) reader->SetPid(pid);
  Session session(std::move(reader), *options, backlog_, std::move(process));
  {
    const std::scoped_lock lock(mutex_);
    by_agent_id_[session.agent_id()] = &session;
  }
  session.Run();
  const std::scoped_lock lock(mutex_);
  by_agent_id_.erase(session.agent_id());
}

void Sessions::Route(const v1::Command& command) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_agent_id_.find(command.agent_id());
  if (found != by_agent_id_.end()) found->second->Obey(command);
}

}  // namespace frametap::uplink
