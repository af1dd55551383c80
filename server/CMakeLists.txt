find_package(SQLite3 REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(perfetto ${generated_dir}/server/query/perfetto.pb.cc ${generated_dir}/server/query/perfetto.pb.h)
add_custom_command(
  OUTPUT ${perfetto}
  COMMAND protobuf::protoc -I. --cpp_out=${generated_dir} server/query/perfetto.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS query/perfetto.proto)

frametap_sources(sources store store/sqlite ingest query control rpc)
add_library(frametap_server STATIC ${sources} ${perfetto} daemon.cc listen_address.cc log.cc)
target_include_directories(frametap_server SYSTEM PUBLIC ${generated_dir})
target_link_libraries(
  frametap_server
  PUBLIC frametap_wire absl::cleanup absl::node_hash_map
  PRIVATE gRPC::grpc++_reflection SQLite::SQLite3 spdlog::spdlog)

add_executable(frametap-collector main.cc)
target_link_libraries(frametap-collector PRIVATE frametap_server CLI11::CLI11)
install(TARGETS frametap-collector DESTINATION frametap/_bin COMPONENT programs)
