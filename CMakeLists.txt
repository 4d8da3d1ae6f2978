cmake_minimum_required(VERSION 3.25)
project(twinfold VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(fmt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(twinfold SHARED ${sources})
target_include_directories(twinfold PUBLIC include PRIVATE src)
target_link_libraries(twinfold PRIVATE fmt::fmt-header-only)
