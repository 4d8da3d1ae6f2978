# Installs the C++ library, for `find_package(twinfold)` and the target twinfold::twinfold.

include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/twinfold)
write_basic_package_version_file(twinfold-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS twinfold EXPORT twinfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/twinfold TYPE INCLUDE)
install(EXPORT twinfold NAMESPACE twinfold:: FILE twinfold-config.cmake DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/twinfold-config-version.cmake DESTINATION ${package_directory})
