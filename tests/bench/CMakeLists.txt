# The floor of each Python, compiled as its agent is.
get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/agent BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^frametap_agent_")
foreach(agent IN LISTS targets)
  string(REPLACE frametap_agent_ "" abi ${agent})
  add_library(call_floor_${abi} MODULE EXCLUDE_FROM_ALL call_floor.cc ${PROJECT_SOURCE_DIR}/agent/cpython/monitoring.cc)
  target_include_directories(call_floor_${abi} SYSTEM PRIVATE $<TARGET_PROPERTY:${agent},INCLUDE_DIRECTORIES>)
  target_include_directories(call_floor_${abi} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(call_floor_${abi} PRIVATE $<TARGET_PROPERTY:${agent},COMPILE_OPTIONS>)
  set_target_properties(call_floor_${abi} PROPERTIES PREFIX "" OUTPUT_NAME call_floor
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  list(APPEND benchmarks call_floor_${abi})
endforeach()

add_executable(fold_bench EXCLUDE_FROM_ALL fold_bench.cc)
target_link_libraries(fold_bench PRIVATE frametap_uplink)

add_executable(collector_bench EXCLUDE_FROM_ALL collector_bench.cc)
target_link_libraries(collector_bench PRIVATE frametap_server)

add_executable(load_generator EXCLUDE_FROM_ALL load_generator.cc)
target_link_libraries(load_generator PRIVATE frametap_server)

add_custom_target(benchmarks DEPENDS ${benchmarks} collector_bench fold_bench load_generator)
