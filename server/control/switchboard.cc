#include "server/control/switchboard.h"

namespace frametap {

bool Switchboard::Connect(const v1::Process& process, const std::shared_ptr<CommandLine>& line) {
  const std::lock_guard lock(mutex_);
  Subscriber& subscriber = subscribers_[process.agent_id()];
  if (subscriber.line == line) return false;
  subscriber = {process, line};
  return true;
}

void Switchboard::Disconnect(uint64_t agent_id, const CommandLine* line) {
  const std::lock_guard lock(mutex_);
  const auto entry = subscribers_.find(agent_id);
  if (entry != subscribers_.end() && entry->second.line.get() == line) subscribers_.erase(entry);
}

std::shared_ptr<CommandLine> Switchboard::LineTo(uint64_t agent_id) {
  const std::lock_guard lock(mutex_);
  const auto entry = subscribers_.find(agent_id);
  return entry == subscribers_.end() ? nullptr : entry->second.line;
}

std::vector<Switchboard::Subscriber> Switchboard::SubscribersOf(const std::string& service) {
  const std::lock_guard lock(mutex_);
  std::vector<Subscriber> found;
  for (const auto& [agent_id, subscriber] : subscribers_) {
    if (subscriber.process.service() == service) found.push_back(subscriber);
  }
  return found;
}

}  // namespace frametap
