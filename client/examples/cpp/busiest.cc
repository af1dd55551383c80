// Prints a service's busiest functions: busiest SERVICE
#include <frametap/client.h>

#include <iostream>

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return Fail(absl::InvalidArgumentError("usage: busiest SERVICE"));
  const absl::StatusOr<frametap::Client> client = frametap::Client::FromEnvironment();
  if (!client.ok()) return Fail(client.status());

  frametap::v1::TopRequest request;
  request.mutable_selection()->set_service(argv[1]);
  request.set_order(frametap::v1::TOP_ORDER_CALLS);
  request.set_limit(3);
  const absl::StatusOr<frametap::v1::TopResponse> top = client->Top(request);
  if (!top.ok()) return Fail(top.status());

  for (const auto& row : top->functions()) {
    std::cout << row.calls() << ' ' << row.function().name() << '\n';
  }
  std::cout << '(' << top->quality().ShortDebugString() << ")\n";
}
