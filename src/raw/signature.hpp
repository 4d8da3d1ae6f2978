// A kernel's parameters: their types from the compiler, and their names from the source.
#pragma once

#include "raw/module.hpp"

namespace twinfold::raw {

/// Given a number from prelude/signature.h.
Parameter decode_parameter(int code);

/// A parameter is named only if the kernel's definition is written out plainly.
void label_parameters(std::string_view source, std::string_view kernel, std::span<Parameter> parameters);

}  // namespace twinfold::raw
