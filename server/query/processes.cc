#include <algorithm>
#include <tuple>

#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

auto ListingKey(const v1::ProcessInfo& info) {
  const v1::Process& process = info.process();
  return std::tuple(std::string_view(process.service()), std::string_view(process.host()),
                    process.start_unix_ns(), process.pid());
}

}  // namespace

absl::StatusOr<v1::ListProcessesResponse> ListProcesses(Store& store,
                                                        const v1::ListProcessesRequest& request,
                                                        Interrupt interrupt) {
  const v1::Selection& selection = request.selection();
  const bool every_service = selection.service().empty();
  FRAMETAP_ASSIGN(Filter filter,
                  every_service ? ToFilter(selection) : ToServiceFilter(store, selection));
  FRAMETAP_ASSIGN(const std::vector<std::string> services,
                  every_service ? store.ReadServices() : std::vector{filter.service});

  v1::ListProcessesResponse response;
  size_t bytes = 0;
  for (const std::string& service : services) {
    FRAMETAP_TRY(interrupt());
    filter.service = service;
    FRAMETAP_ASSIGN(const std::vector<Agent> agents, ReadProcesses(store, filter));
    response.set_process_count(response.process_count() + agents.size());
    for (const Agent& agent : agents) {
      if (bytes > kMaxListBytes) break;
      v1::ProcessInfo& info = *response.add_processes();
      *info.mutable_process() = agent.process;
      *info.mutable_status() = agent.status;
      info.set_state(StateOf(agent));
      info.set_last_batch_unix_ns(agent.made_unix_ns);
      bytes += info.ByteSizeLong();
    }
  }
  auto& processes = *response.mutable_processes();
  std::sort(processes.pointer_begin(), processes.pointer_end(),
            [](const auto* a, const auto* b) { return ListingKey(*a) < ListingKey(*b); });
  return response;
}

}  // namespace frametap
