frametap_sources(sources buffer)
add_library(frametap_buffer STATIC ${sources})
target_link_libraries(frametap_buffer PUBLIC frametap_model)

frametap_sources(sources uplink)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(frametap_uplink STATIC ${sources})
target_link_libraries(frametap_uplink PUBLIC frametap_buffer frametap_wire absl::node_hash_map spdlog::spdlog)
add_executable(frametap-uplink uplink/main.cc)
target_link_libraries(frametap-uplink PRIVATE frametap_uplink)
install(TARGETS frametap-uplink DESTINATION frametap/_bin COMPONENT programs)

add_subdirectory(attach)

# The parts of capture/ that look only at text, built once for all Pythons.
file(GLOB text_sources CONFIGURE_DEPENDS capture/secret*.cc capture/text_scan*.cc)
add_library(frametap_capture STATIC ${text_sources})
target_link_libraries(frametap_capture PUBLIC frametap_model)

# One extension per interpreter, side by side in frametap/_native/<ABI>/.
if(NOT FRAMETAP_PYTHONS)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(FRAMETAP_PYTHONS ${Python_EXECUTABLE})
endif()
frametap_sources(extension_sources cpython capture hook crash probe runtime python)
list(REMOVE_ITEM extension_sources ${text_sources})

foreach(python IN LISTS FRAMETAP_PYTHONS)
  execute_process(
    COMMAND ${python} -c "import sys, sysconfig; print('%d.%d' % sys.version_info[:2] + sys.abiflags, sysconfig.get_path('include'), sep=';', end='')"
    OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
  list(GET facts 0 abi)
  list(GET facts 1 headers)
  set(target frametap_agent_${abi})
  if(TARGET ${target})
    continue()
  endif()
  add_library(${target} MODULE ${extension_sources})
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${headers}/internal)
  target_compile_options(${target} PRIVATE -fno-plt -fno-strict-aliasing)
  target_link_libraries(${target} PRIVATE frametap_buffer frametap_capture Threads::Threads)
  # A private libstdc++ and one exported symbol, so that nothing can clash with the host's.
  target_link_options(${target} PRIVATE -static-libstdc++
                      -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/python/exports.map)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _agent
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  install(TARGETS ${target} LIBRARY DESTINATION frametap/_native/${abi} COMPONENT ${target})
endforeach()

install(DIRECTORY python/frametap DESTINATION . COMPONENT package PATTERN __pycache__ EXCLUDE)
