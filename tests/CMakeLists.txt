find_package(GTest CONFIG REQUIRED)

# Each folder of unit/ is one test program for the libraries named here.
function(frametap_unit_tests folder)
  frametap_sources(sources unit/${folder})
  if(sources)
    add_executable(${folder}_tests ${sources})
    target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
    # tests/integration/cluster starts the servers for ClusterTest, and runs it.
    add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_filter=-ClusterTest.*)
  endif()
endfunction()

frametap_unit_tests(agent frametap_uplink)
target_sources(agent_tests PRIVATE ${PROJECT_SOURCE_DIR}/agent/runtime/budget.cc)

frametap_unit_tests(model frametap_model)

frametap_unit_tests(wire frametap_wire)

frametap_unit_tests(server frametap_server frametap_client)
frametap_unit_tests(client frametap_cli)
add_dependencies(server_tests frametap-collector)
add_dependencies(client_tests frametap-collector frametap-cli)

frametap_unit_tests(threads frametap_uplink frametap_server)
target_link_options(threads_tests PRIVATE -Wl,--wrap=mmap,--wrap=munmap) # See one_mapping.cc.

add_subdirectory(bench)
