gpuwhy_folder(base LAYER 1 LINKS fmt::fmt-header-only Threads::Threads ${RE2_LIBRARY} ZLIB::ZLIB
              ${CMAKE_DL_LIBS})
gpuwhy_folder(model LAYER 2 USES base)
gpuwhy_folder(backends LAYER 3 USES model)
gpuwhy_folder(explain LAYER 3 USES model LINKS Boost::json)
gpuwhy_folder(instrument LAYER 3 USES base)
gpuwhy_folder(perfetto LAYER 3 USES base LINKS ${DEFLATE_LIBRARY})
gpuwhy_folder(net LAYER 3 USES base)
gpuwhy_folder(pjrt LAYER 3 USES model)
gpuwhy_folder(analysis LAYER 3 USES model)
gpuwhy_folder(importers LAYER 4 USES model perfetto LINKS Boost::json)
gpuwhy_folder(exporters LAYER 4 USES model perfetto LINKS Boost::json)
gpuwhy_folder(remote LAYER 4 USES model net LINKS Boost::json)
gpuwhy_folder(sampler LAYER 4 USES backends)
gpuwhy_folder(verdict LAYER 4 USES explain)
gpuwhy_folder(record LAYER 5 USES sampler perfetto explain instrument)
gpuwhy_folder(render LAYER 5 USES verdict LINKS Boost::json)
gpuwhy_folder(library LAYER 5 USES sampler explain instrument pjrt)
gpuwhy_folder(serve LAYER 6 USES sampler render net)
gpuwhy_folder(top LAYER 6 USES record render remote LINKS ${CURSES_LIBRARY} ${TERMINFO_LIBRARY})
gpuwhy_folder(cli LAYER 7 USES top serve importers exporters analysis LINKS CLI11::CLI11)

# These spend their time waiting or run once, so size counts for more than speed.
foreach(folder backends cli net pjrt remote render)
  target_compile_options(gpuwhy_${folder} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

# The shared libraries take only those of their files that need neither RE2 nor zlib.
set_target_properties(gpuwhy_base gpuwhy_explain PROPERTIES UNITY_BUILD OFF)

gpuwhy_embed_assets(gpuwhy_render)
target_compile_definitions(gpuwhy_base PUBLIC GPUWHY_VERSION="${PROJECT_VERSION}")
target_include_directories(gpuwhy_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
if(NVTX_INCLUDE_DIR)
  target_include_directories(gpuwhy_instrument SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
endif()

add_executable(gpuwhy main.cpp)
target_link_libraries(gpuwhy PRIVATE gpuwhy_cli)
target_link_options(gpuwhy PRIVATE ${static_runtime})

set_target_properties(gpuwhy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Shared, so that a program and its plug-ins have one set of rings and subscribers. It must never
# reach RE2 or zlib, whose static libraries are not position-independent.
add_library(gpuwhy_shared SHARED $<TARGET_OBJECTS:gpuwhy_library>)
add_library(gpuwhy::gpuwhy ALIAS gpuwhy_shared)
target_link_libraries(gpuwhy_shared PRIVATE gpuwhy_library)
target_link_options(gpuwhy_shared PRIVATE LINKER:--gc-sections LINKER:-z,nodelete)
target_include_directories(gpuwhy_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(gpuwhy_shared PUBLIC cxx_std_20)
set_target_properties(gpuwhy_shared PROPERTIES OUTPUT_NAME gpuwhy EXPORT_NAME gpuwhy
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
