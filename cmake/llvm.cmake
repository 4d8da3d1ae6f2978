# The target twinfold_llvm: static LLVM, with code generators for the host and for NVIDIA GPUs only.

# Debian installs versions side by side. Set LLVM_DIR to choose another than the newest.
file(GLOB llvm_prefixes /usr/lib/llvm-*)
list(SORT llvm_prefixes COMPARE NATURAL ORDER DESCENDING)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_prefixes})
if(LLVM_VERSION_MAJOR LESS 22)
  message(FATAL_ERROR "Twinfold needs LLVM 22 or later, and found ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}")
endif()

llvm_map_components_to_libnames(llvm_libraries
  RuntimeDyld ${LLVM_NATIVE_ARCH}CodeGen NVPTXCodeGen)

add_library(twinfold_llvm INTERFACE)
target_include_directories(twinfold_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(twinfold_llvm INTERFACE ${llvm_libraries})
# See src/codegen/no_exit_destructors.cpp.
target_link_options(twinfold_llvm INTERFACE LINKER:--wrap=__cxa_atexit)

# This file derives from one of LLVM's classes.
if(NOT LLVM_ENABLE_RTTI)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/codegen/module.cpp PROPERTIES COMPILE_OPTIONS -fno-rtti)
endif()
