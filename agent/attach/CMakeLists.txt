add_library(frametap_attach STATIC elf_image.cc)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

frametap_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/(main|elf_image)\\.cc$")
target_sources(frametap_attach PRIVATE ${sources})
target_link_libraries(frametap_attach PUBLIC frametap_buffer absl::statusor absl::strings
                                             Threads::Threads)
add_executable(frametap-attach main.cc)
target_link_libraries(frametap-attach PRIVATE frametap_attach)
install(TARGETS frametap-attach DESTINATION frametap/_bin COMPONENT programs)
