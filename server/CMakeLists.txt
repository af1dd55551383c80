find_package(SQLite3 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
# Its CMake package would also ask for its HTTP server and client.
find_package(PkgConfig REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(generated)
foreach(stem server/query/export/otlp server/query/export/perfetto server/query/export/pprof
             server/rpc/health)
  set(outputs ${generated_dir}/${stem}.pb.cc ${generated_dir}/${stem}.pb.h)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I. --cpp_out=${generated_dir} ${stem}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${PROJECT_SOURCE_DIR}/${stem}.proto)
  list(APPEND generated ${outputs})
endforeach()
add_custom_target(frametap_server_generated DEPENDS ${generated})
add_dependencies(frametap_generated frametap_server_generated)

# A library of its own, so that nothing else is compiled with cpp-httplib's definitions.
frametap_sources(sources http store/clickhouse/http)
add_library(frametap_http STATIC ${sources})
target_link_libraries(frametap_http PRIVATE frametap_wire PkgConfig::httplib OpenSSL::SSL)

frametap_sources(sources store store/sqlite store/clickhouse access ingest query query/explain
                 query/export control rpc)
add_library(frametap_server STATIC ${sources} ${generated})
add_dependencies(frametap_server frametap_server_generated)
target_include_directories(frametap_server SYSTEM PUBLIC ${generated_dir})
target_link_libraries(
  frametap_server
  PUBLIC frametap_wire frametap_http absl::cleanup absl::node_hash_map
  PRIVATE gRPC::grpc++_reflection SQLite::SQLite3 spdlog::spdlog PkgConfig::prometheus)
# query.proto has a service and no message, so nothing else would link its description, which
# reflection needs.
target_link_options(frametap_server INTERFACE -Wl,-u,descriptor_table_frametap_2fv1_2fquery_2eproto)

frametap_sources(sources .)
add_executable(frametap-collector ${sources})
target_link_libraries(frametap-collector PRIVATE frametap_server CLI11::CLI11)
install(TARGETS frametap-collector DESTINATION frametap/_bin COMPONENT programs)
