cmake_minimum_required(VERSION 4.4)
project(twinfold VERSION 0.1.0 LANGUAGES C CXX)

option(TWINFOLD_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})
option(TWINFOLD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/llvm.cmake)
include(cmake/prelude.cmake)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# What it takes to include the headers under src/.
add_library(twinfold_internals INTERFACE)
target_include_directories(twinfold_internals INTERFACE src)
target_include_directories(twinfold_internals SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(twinfold_internals INTERFACE XXH_INLINE_ALL)
target_link_libraries(twinfold_internals INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(twinfold SHARED ${sources} ${prelude_source})
add_library(twinfold::twinfold ALIAS twinfold)
# The public headers keep to C++20, the newest standard that nvcc knows.
target_compile_features(twinfold PUBLIC cxx_std_20)
target_include_directories(twinfold PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(twinfold PRIVATE twinfold_internals twinfold_llvm Boost::context)
target_compile_options(twinfold PRIVATE
  -ffunction-sections -fdata-sections -fno-semantic-interposition -fvisibility-inlines-hidden -fno-plt)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_property(TARGET twinfold PROPERTY LINK_DEPENDS ${exports})
# The build id keys the disk cache. The library is never unloaded, since its threads outlive any caller.
target_link_options(twinfold PRIVATE
  LINKER:--version-script=${exports},--gc-sections,-Bsymbolic-functions,--build-id=sha1,-z,nodelete,--no-undefined)
# nvcc's host compiler is older than ours, so the runtime that it links against lacks symbols that the loader finds.
target_link_options(twinfold INTERFACE $<$<LINK_LANGUAGE:CUDA>:LINKER:--allow-shlib-undefined>)

if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(TWINFOLD_PYTHON)
  add_subdirectory(python)
endif()

if(TWINFOLD_TESTS)
  add_subdirectory(tests)
  include(cmake/programs.cmake)
endif()
