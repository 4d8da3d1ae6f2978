#include "raw/words.hpp"

#include <algorithm>
#include <format>

namespace twinfold::raw {
namespace {

constexpr std::string_view word_characters =
    "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The first of the `ends` that no backslash escapes, or the text's size.
std::size_t find_unescaped(std::string_view text, std::string_view ends, std::size_t at) {
  while (at < text.size() && !ends.contains(text[at]))
    at += text.substr(at).starts_with("\\\r\n") ? 3 : text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

}  // namespace

std::string code_only(std::string_view text) {
  std::string code(text);
  const auto blank = [&](std::size_t begin, std::size_t end) {
    end = std::min(end, text.size());
    std::fill_n(&code[begin], end - begin, ' ');
    return end;
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::string_view word = rest.substr(0, rest.find_first_not_of(word_characters));
    if (rest.starts_with("//")) {
      at = blank(at, find_unescaped(text, "\n", at));
    } else if (rest.starts_with("/*")) {
      at = blank(at, std::min(text.find("*/", at + 2), text.size()) + 2);
    } else if (word.ends_with('R') && rest.substr(word.size()).starts_with('"')) {
      const std::size_t begin = at + word.size() + 1;
      const std::string closing = std::format("){}\"", text.substr(begin, text.find('(', begin) - begin));
      at = blank(begin, std::min(text.find(closing, begin), text.size()) + closing.size() - 1) + 1;
    } else if (rest.starts_with('"') || rest.starts_with('\'')) {
      at = blank(at + 1, find_unescaped(text, std::string{rest[0], '\n'}, at + 1)) + 1;
    } else if (rest[0] >= '0' && rest[0] <= '9') {
      // An apostrophe in a number separates its digits.
      while (at < text.size() && (word_characters.contains(text[at]) || text[at] == '\'')) ++at;
    } else {
      at += std::max(word.size(), 1UZ);
    }
  }
  return code;
}

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && word_characters.contains(text[at]);
  };
  std::size_t at = text.find(word, from);
  while (at != std::string_view::npos && (is_in_word(at - 1) || is_in_word(at + word.size())))
    at = text.find(word, at + 1);
  return at;
}

std::string_view last_word(std::string_view text) {
  text = text.substr(0, text.find_last_of(word_characters) + 1);
  return text.substr(text.find_last_not_of(word_characters) + 1);
}

}  // namespace twinfold::raw
