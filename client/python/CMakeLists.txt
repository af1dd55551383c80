# frametap.client, and frametap.v1: the messages, their types and the gRPC stubs.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(package ${generated_dir}/frametap/v1)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/frametap/v1/*.proto)
set(services)
set(outputs ${package}/descriptors.binpb)
foreach(proto IN LISTS protos)
  cmake_path(GET proto STEM name)
  configure_file(messages.py.in ${package}/${name}_pb2.py @ONLY)
  list(APPEND outputs ${package}/${name}_pb2.pyi)
  file(STRINGS ${proto} declared REGEX "^service ")
  if(declared)
    list(APPEND services ${proto})
    list(APPEND outputs ${package}/${name}_pb2_grpc.py)
  endif()
endforeach()

add_custom_command(
  OUTPUT ${outputs}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --pyi_out=${generated_dir}
          --descriptor_set_out=${package}/descriptors.binpb --include_imports ${protos}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --grpc_out=${generated_dir}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_python_plugin> ${services}
  DEPENDS ${protos})
add_custom_target(frametap_python_stubs DEPENDS ${outputs})
add_dependencies(frametap_generated frametap_python_stubs)
add_dependencies(frametap-cli frametap_python_stubs)

install(DIRECTORY frametap ${generated_dir}/frametap DESTINATION . COMPONENT package
        PATTERN __pycache__ EXCLUDE)
