# The man page and the completions are made from the program's own --help.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${share}/man/man1/gpuwhy.1
                   COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/manual.py $<TARGET_FILE:gpuwhy> ${share}
                   DEPENDS gpuwhy manual.py)
add_custom_target(manual ALL DEPENDS ${share}/man/man1/gpuwhy.1)

add_library(old_glibc OBJECT EXCLUDE_FROM_ALL old_glibc.cpp)
if(GPUWHY_PORTABLE)
  target_link_libraries(gpuwhy PRIVATE old_glibc)
endif()

if(SKBUILD)
  install(DIRECTORY ${share} DESTINATION ${SKBUILD_DATA_DIR})
else()
  install(DIRECTORY ${share} DESTINATION .)
endif()
