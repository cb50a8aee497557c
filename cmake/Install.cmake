include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS gpuwhy)
install(TARGETS gpuwhy_shared EXPORT gpuwhy INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/gpuwhy TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuwhy)
install(EXPORT gpuwhy NAMESPACE gpuwhy:: FILE gpuwhyConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(gpuwhyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpuwhyConfigVersion.cmake DESTINATION ${package_folder})
