#include "server/control/switchboard.h"

namespace frametap {

void Switchboard::Connect(uint64_t agent_id, const std::shared_ptr<CommandLine>& line) {
  const std::lock_guard lock(mutex_);
  lines_[agent_id] = line;
}

void Switchboard::Disconnect(uint64_t agent_id, const CommandLine* line) {
  const std::lock_guard lock(mutex_);
  const auto entry = lines_.find(agent_id);
  if (entry != lines_.end() && entry->second.get() == line) lines_.erase(entry);
}

std::shared_ptr<CommandLine> Switchboard::LineTo(uint64_t agent_id) {
  const std::lock_guard lock(mutex_);
  const auto entry = lines_.find(agent_id);
  return entry == lines_.end() ? nullptr : entry->second;
}

}  // namespace frametap
