#pragma once

#include <memory>

#include "server/rpc/gate.h"

namespace grpc {
class Service;
}

namespace frametap {

struct Retention;

// v1::AdminService. All but `retention` must outlive it.
std::unique_ptr<grpc::Service> NewAdminService(Store& store, const Retention& retention,
                                               const Access& access, const Gate& gate);

}  // namespace frametap
