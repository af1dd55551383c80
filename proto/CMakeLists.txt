# model/ and host/ need the standard library alone, since the extension links them.
frametap_sources(sources model host)
add_library(frametap_model STATIC ${sources})
target_compile_definitions(frametap_model PUBLIC FRAMETAP_VERSION="${PROJECT_VERSION}")

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} frametap/v1/*.proto)
set(generated)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated_dir}/${proto})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(grpc_arguments)
  file(STRINGS ${proto} services REGEX "^service ")
  if(services)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    set(grpc_arguments --grpc_out=${generated_dir}
                       --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I. --cpp_out=${generated_dir} ${grpc_arguments} ${proto}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${protos})
  list(APPEND generated ${outputs})
endforeach()
add_custom_target(frametap_generated DEPENDS ${generated})

# The generated code, and wire/: what both ends of a connection do with it.
frametap_sources(sources wire)
add_library(frametap_wire STATIC ${generated} ${sources})
target_include_directories(frametap_wire SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(
  frametap_wire
  PUBLIC frametap_model gRPC::grpc++ protobuf::libprotobuf absl::status absl::statusor absl::strings
         absl::str_format absl::time absl::flat_hash_map absl::flat_hash_set absl::random_random
         OpenSSL::Crypto
  PRIVATE zstd::libzstd_shared)
