// Claims as answers show them.
#pragma once

#include <string>

#include "frametap/v1/explain.pb.h"
#include "server/query/explain/claim.h"

namespace frametap::explain {

// Its path and its words: `order.tenant == 'acme'`.
std::string ClaimText(const PathIndex& index, const Claim& claim);

// Fills in all but `p_value` and the paths that say the same.
void DescribeClaim(const PathIndex& index, const Claim& claim, v1::Finding& finding);

}  // namespace frametap::explain
