find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
list(APPEND CMAKE_PREFIX_PATH ${Python_SITELIB}/nanobind)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE module/module.cpp module/scopes.cpp module/devices.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(_core PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,gpuwhy_library>)
target_link_options(_core PRIVATE ${static_runtime} LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION gpuwhy)
  install(TARGETS gpuwhy RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # build/python is then a folder for PYTHONPATH.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY gpuwhy)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/gpuwhy)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gpuwhy/*.py)
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
  endforeach()
endif()
