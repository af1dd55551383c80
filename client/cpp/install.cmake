# The component `cpp`: the client's libraries and headers, for find_package(frametap).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(staging ${CMAKE_CURRENT_BINARY_DIR}/package)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/frametap)

# Installed headers lie side by side in frametap/, so that they take no other name from the user.
foreach(header client/cpp/client.h proto/wire/credentials.h proto/model/options.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX REPLACE "#include \"proto/[a-z]+/" "#include \"frametap/" text "${text}")
  cmake_path(GET header FILENAME name)
  file(WRITE ${staging}/include/frametap/${name} "${text}")
endforeach()
install(DIRECTORY ${staging}/include/frametap ${PROJECT_BINARY_DIR}/proto/generated/frametap
                  ${PROJECT_SOURCE_DIR}/proto/frametap
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT cpp
        FILES_MATCHING PATTERN *.h PATTERN *.proto)

set_target_properties(frametap_client PROPERTIES EXPORT_NAME client)
target_compile_features(frametap_client INTERFACE cxx_std_23)
install(TARGETS frametap_client frametap_wire frametap_model EXPORT frametap
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT cpp
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT frametap NAMESPACE frametap:: FILE frametap-targets.cmake
        DESTINATION ${package_dir} COMPONENT cpp)
write_basic_package_version_file(${staging}/frametap-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/frametap-config.cmake
              ${staging}/frametap-config-version.cmake
        DESTINATION ${package_dir} COMPONENT cpp)
