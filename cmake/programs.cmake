# The targets `examples` and `bench`, with an executable for each source file in the folder of that name.

function(add_programs folder)
  add_custom_target(${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${folder}_${name} ${source})
    target_link_libraries(${folder}_${name} PRIVATE twinfold Threads::Threads ${ARGN})
    set_target_properties(${folder}_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
    add_dependencies(${folder} ${folder}_${name})
  endforeach()
endfunction()

add_programs(examples)

# The benchmarks' peers, Eigen and OpenMP loops, get the flags that their own users would give them.
set(TWINFOLD_BENCH_ARCH native CACHE STRING "The -march of the benchmarks")
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(SLEEF sleef REQUIRED)
add_library(bench_peers INTERFACE)
target_link_libraries(bench_peers INTERFACE Eigen3::Eigen ${SLEEF} OpenMP::OpenMP_CXX)
target_compile_options(bench_peers INTERFACE -O3 -march=${TWINFOLD_BENCH_ARCH} -ffp-contract=fast)
add_programs(bench bench_peers)
