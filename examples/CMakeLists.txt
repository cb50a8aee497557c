# Also a project of its own: cmake -S examples -B DIR -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(gpuwhy_examples LANGUAGES CXX)

if(NOT TARGET gpuwhy::gpuwhy)
  find_package(gpuwhy REQUIRED)
endif()
foreach(example frames watch_power)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE gpuwhy::gpuwhy)
endforeach()
