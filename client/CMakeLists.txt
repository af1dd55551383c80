find_package(CLI11 CONFIG REQUIRED)

frametap_sources(sources cpp)
add_library(frametap_client STATIC ${sources})
target_link_libraries(frametap_client PUBLIC frametap_wire)

frametap_sources(sources cli cli/commands)
list(FILTER sources EXCLUDE REGEX "/(main|command_line)\\.cc$")
add_library(frametap_cli STATIC ${sources})
target_link_libraries(frametap_cli PUBLIC frametap_client frametap_launcher)

add_executable(frametap-cli cli/main.cc cli/command_line.cc)
target_link_libraries(frametap-cli PRIVATE frametap_cli CLI11::CLI11)
install(TARGETS frametap-cli DESTINATION frametap/_bin COMPONENT programs)

add_subdirectory(python)
if(NOT SKBUILD) # A wheel has no use for headers and static libraries.
  include(cpp/install.cmake)
endif()
