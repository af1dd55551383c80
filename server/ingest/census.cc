#include "server/ingest/census.h"

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "frametap/v1/ingest.pb.h"
#include "server/ingest/metrics.h"

namespace frametap {
namespace {

constexpr absl::Duration kMemory = absl::Hours(1);

uint64_t HashOfLabels(const v1::Process& process) {
  using Label = std::pair<std::string_view, std::string_view>;
  uint64_t sum = 0;  // A map has no order.
  for (const auto& [key, value] : process.labels()) sum += absl::Hash<Label>()({key, value});
  return sum;
}

absl::Status Refusal(size_t limit, const std::string& things, const char* advice) {
  return absl::ResourceExhaustedError(absl::StrCat(
      limit, " ", things, " have reported within an hour, which is the limit. ", advice));
}

}  // namespace

absl::Status Census::Admit(const v1::Batch& batch, absl::Time now) {
  const v1::Process& process = batch.process();
  const uint64_t labels = HashOfLabels(process);
  const std::lock_guard lock(mutex_);
  if (absl::AbsDuration(now - last_forgotten_) > absl::Minutes(1)) ForgetOld(now);

  if (processes_.size() >= limits_.processes && !processes_.contains(process.agent_id())) {
    return Refusal(limits_.processes, "running processes", "Use a second collector");
  }
  if (label_sets_.size() >= limits_.services && !label_sets_.contains(process.service())) {
    return Refusal(limits_.services, "services", "Put what varies in a label, not in the name");
  }
  LastSeen& sets = label_sets_[process.service()];
  if (sets.size() >= limits_.label_sets && !sets.contains(labels)) {
    return Refusal(limits_.label_sets, "sets of labels of '" + process.service() + "'",
                   "Drop the label that differs in every process");
  }
  sets[labels] = now;
  if (batch.status().ended()) {
    processes_.erase(process.agent_id());
  } else {
    processes_[process.agent_id()] = now;
  }
  metrics::Set(metrics::Gauge::kServices, static_cast<double>(label_sets_.size()));
  metrics::Set(metrics::Gauge::kProcesses, static_cast<double>(processes_.size()));
  return absl::OkStatus();
}

void Census::ForgetOld(absl::Time now) {
  last_forgotten_ = now;
  const auto is_old = [now](const auto& entry) { return now - entry.second > kMemory; };
  absl::erase_if(processes_, is_old);
  for (auto& [service, sets] : label_sets_) absl::erase_if(sets, is_old);
  absl::erase_if(label_sets_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace frametap
