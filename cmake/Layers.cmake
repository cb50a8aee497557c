# gpuwhy_folder(NAME LAYER n [USES folder...] [LINKS library...]) builds src/NAME as gpuwhy_NAME.
# Each folder is exposed through an include directory of its own, so a file can include only the
# folders that its target uses, and those must lie in a lower layer.
function(gpuwhy_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "LAYER" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(gpuwhy_${name} STATIC ${sources})
  set_target_properties(gpuwhy_${name} PROPERTIES GPUWHY_LAYER ${folder_LAYER})

  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${include_root}/${name} SYMBOLIC)
  target_include_directories(gpuwhy_${name} PUBLIC ${include_root})
  target_link_libraries(gpuwhy_${name} PUBLIC ${folder_LINKS})

  foreach(used IN LISTS folder_USES)
    get_target_property(used_layer gpuwhy_${used} GPUWHY_LAYER)
    if(NOT used_layer LESS folder_LAYER)
      message(FATAL_ERROR "${name} (layer ${folder_LAYER}) may not use ${used} (layer ${used_layer})")
    endif()
    target_link_libraries(gpuwhy_${name} PUBLIC gpuwhy_${used})
  endforeach()
endfunction()
