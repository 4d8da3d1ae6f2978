# The Python package. The build tree holds an importable copy: set PYTHONPATH to <build>/python.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/twinfold)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(twinfold_python NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(twinfold_python PRIVATE twinfold)
# First, because Debian puts the system's NumPy headers among Python's own.
target_include_directories(twinfold_python SYSTEM BEFORE PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(twinfold_python PRIVATE TWINFOLD_VERSION="${PROJECT_VERSION}")
set_target_properties(twinfold_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# Links, so that an edit to the Python source needs no build.
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/twinfold
  twinfold/*.py twinfold/*.pyi twinfold/py.typed twinfold/_cli/*.py)
file(MAKE_DIRECTORY ${package}/_cli)
foreach(name IN LISTS package_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/twinfold/${name} ${package}/${name} SYMBOLIC)
endforeach()

set(table ${PROJECT_SOURCE_DIR}/include/twinfold/operations.def)
add_custom_command(OUTPUT ${package}/_elementwise.pyi DEPENDS ${table} write_stub.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py ${table} ${package}/_elementwise.pyi)
target_sources(twinfold_python PRIVATE ${package}/_elementwise.pyi)

if(SKBUILD)
  install(TARGETS twinfold twinfold_python LIBRARY DESTINATION twinfold)
  install(FILES ${package}/_elementwise.pyi DESTINATION twinfold)
endif()
