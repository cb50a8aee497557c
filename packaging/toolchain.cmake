# conda-forge's GCC against glibc 2.28, with Debian's other headers and static libraries.
set(GPUWHY_PORTABLE ON)
cmake_host_system_information(RESULT machine QUERY OS_PLATFORM)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../build/dist/compiler/bin/${machine}-conda-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include")
set(CMAKE_CXX_STANDARD_LIBRARIES "-Wl,--as-needed -lpthread -ldl -lrt -lutil")
set(CMAKE_LIBRARY_ARCHITECTURE ${machine}-linux-gnu)
