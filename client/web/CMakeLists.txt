# The dashboard's pages. All the work is done in the build folder, in three steps that are each
# repeated only when their own inputs change.
find_program(NPM npm REQUIRED)
find_program(NODE node REQUIRED)

set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's libraries")

file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/frametap/v1/*.proto)
add_custom_command(
  OUTPUT generated/frametap/v1/query_pb.ts
  COMMAND ${CMAKE_COMMAND} -E rm -rf generated/frametap
  COMMAND ${CMAKE_COMMAND} -E make_directory generated
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --es_out=target=ts:generated
          --plugin=node_modules/.bin/protoc-gen-es ${protos}
  DEPENDS ${protos} ${CMAKE_CURRENT_BINARY_DIR}/node_modules/.package-lock.json
  COMMENT "Generating the dashboard's types")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(tools ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js ${CMAKE_CURRENT_SOURCE_DIR}/tsconfig.json)
add_custom_command(
  OUTPUT dist/licenses.txt
  COMMAND ${CMAKE_COMMAND} -E rm -rf src dist
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${tools} .
  COMMAND ${NODE} bundle.js
  DEPENDS ${sources} ${tools} ${CMAKE_CURRENT_BINARY_DIR}/generated/frametap/v1/query_pb.ts
  COMMENT "Bundling the dashboard")
add_custom_target(frametap_web ALL DEPENDS dist/licenses.txt)

install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/dist/ DESTINATION frametap/_web COMPONENT programs)
