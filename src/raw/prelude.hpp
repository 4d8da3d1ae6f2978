// The texts that are compiled ahead of a user's source: the files of src/raw/prelude, which the build embeds.
#pragma once

#include <string_view>

namespace twinfold::raw {

extern const std::string_view abi_text, threads_text, intrinsics_text, signature_text;

}  // namespace twinfold::raw
