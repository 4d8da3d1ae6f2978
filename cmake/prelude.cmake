# Embeds the text that is compiled ahead of a raw kernel's source, and sets `prelude_source` to the result.

set(definitions "")
foreach(name abi threads intrinsics signature)
  set(path ${PROJECT_SOURCE_DIR}/src/raw/prelude/${name}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND definitions "const std::string_view twinfold::raw::${name}_text = R\"text(${text})text\";\n")
endforeach()
set(prelude_source ${PROJECT_BINARY_DIR}/prelude.cpp)
file(CONFIGURE OUTPUT ${prelude_source} CONTENT "#include \"raw/prelude.hpp\"\n@definitions@" @ONLY)
