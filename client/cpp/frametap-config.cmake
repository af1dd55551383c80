# Gives the target frametap::client.
include(CMakeFindDependencyMacro)

# From version 22, only Protobuf's own package knows what it needs of Abseil. Before, it has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()
find_dependency(OpenSSL)
find_dependency(gRPC CONFIG)
find_dependency(absl CONFIG)
find_dependency(zstd CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/frametap-targets.cmake)
