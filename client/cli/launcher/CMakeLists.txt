# `frametap` and `frametapd`, the two programs on the user's PATH. `frametap run` is on every
# service's start-up path, so they load no library but the C library.
add_library(frametap_launcher STATIC attach.cc config.cc flags.cc package.cc run.cc uplink.cc)
target_link_libraries(frametap_launcher PUBLIC frametap_model)

if(NOT SKBUILD_SCRIPTS_DIR)
  set(SKBUILD_SCRIPTS_DIR bin)
endif()
foreach(name frametap frametapd)
  add_executable(${name}_program ${name}.cc)
  target_link_libraries(${name}_program PRIVATE frametap_launcher)
  target_link_options(${name}_program PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${name}_program PROPERTIES OUTPUT_NAME ${name})
  install(TARGETS ${name}_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT launchers)
endforeach()
