#include "server/rpc/methods.h"

#include <algorithm>
#include <array>

namespace frametap {
namespace {

constexpr auto kMethods = std::to_array<Method>({
    {"/frametap.v1.IngestService/Connect", Role::kIngest},

    {"/frametap.v1.QueryService/ListProcesses", Role::kRead},
    {"/frametap.v1.QueryService/Top", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/Flame", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/GetFunction", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/ListSnapshots", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/GroupSnapshots", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/GetSnapshot", Role::kRead},
    {"/frametap.v1.QueryService/DiffSnapshots", Role::kRead},
    // Its handler asks for kProbe before it arms a probe.
    {"/frametap.v1.QueryService/Explain", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/ListCrashes", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/GetTimeline", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/ListErrors", Role::kRead, Method::kHeavy},
    {"/frametap.v1.QueryService/Export", Role::kRead, Method::kHeavy},

    {"/frametap.v1.ControlService/ListProbes", Role::kRead},
    // Cancelling it ends a foreground probe.
    {"/frametap.v1.ControlService/FollowProbe", Role::kProbe},
    {"/frametap.v1.ControlService/AddProbe", Role::kProbe},
    {"/frametap.v1.ControlService/RemoveProbe", Role::kProbe},
    {"/frametap.v1.ControlService/Record", Role::kProbe},
    {"/frametap.v1.ControlService/SetPaused", Role::kProbe},

    {"/frametap.v1.AdminService/GetStatus", std::nullopt},
    {"/frametap.v1.AdminService/GetMetrics", Role::kMetrics},
    {"/frametap.v1.AdminService/ListAuditEntries", Role::kAdmin},
    {"/frametap.v1.AdminService/Backup", Role::kAdmin},

    // Its handler asks for kAdmin before it opens a port.
    {"/frametap.v1.DashboardService/OpenDashboard", Role::kRead},
    {"/frametap.v1.DashboardService/StartSession", Role::kRead},
    {"/frametap.v1.DashboardService/EndSession", Role::kRead},

    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", std::nullopt},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", std::nullopt},
    {"/grpc.health.v1.Health/Check", std::nullopt, Method::kOpen},
    {"/grpc.health.v1.Health/Watch", std::nullopt, Method::kOpen},
});

}  // namespace

const Method* FindMethod(std::string_view path) {
  const auto* method = std::ranges::find(kMethods, path, &Method::path);
  return method == kMethods.end() ? nullptr : method;
}

}  // namespace frametap
