// Finding words in C++ source, without parsing it.
#pragma once

#include <string>
#include <string_view>

namespace twinfold::raw {

/// The text with spaces for its comments and for what is inside its literals. Nothing moves.
std::string code_only(std::string_view text);

/// Like `find`, but not within a longer name.
std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0);

std::string_view last_word(std::string_view text);

}  // namespace twinfold::raw
