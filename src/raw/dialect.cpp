#include "raw/dialect.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "raw/words.hpp"

namespace twinfold::raw {
namespace {

constexpr auto nowhere = std::string_view::npos;

struct Edit {
  std::size_t at, length;
  std::string_view with;
};

/// That is after any directive on an earlier line.
std::size_t start_of_statement(std::string_view code, std::size_t within) {
  const std::size_t last = code.find_last_of(";{}#\"", within);
  if (last == nowhere || code[last] != '#') return last + 1;
  const std::size_t line_end = code.find('\n', last);
  return line_end < within ? line_end : last;
}

/// Makes references of the declarators from `begin` to the semicolon at `end`.
void edit_declarators(std::string_view code, std::size_t begin, std::size_t end, std::vector<Edit>& edits) {
  bool has_name = false;
  for (std::size_t at = begin, depth = 0; at <= end; ++at) {
    const char sign = code[at];
    if (depth == 0 && std::string_view("[,;").contains(sign)) {
      if (const std::string_view name = last_word(code.substr(0, at));
          !std::exchange(has_name, sign == '[')) {
        const auto first = static_cast<std::size_t>(name.data() - code.data());
        edits.append_range(std::array<Edit, 2>{{{first, 0, "(&"}, {first + name.size(), 0, ")"}}});
      }
      if (sign != '[') edits.emplace_back(at, 0, " = twinfold_raw::DynamicShared()");
    }
    if (std::string_view("<([").contains(sign)) ++depth;
    if (std::string_view(">)]").contains(sign)) --depth;
  }
}

/// Whether the name is what a `typedef` or a `using` declares, outside all braces.
bool is_declared_at(std::string_view code, std::size_t at, std::size_t length) {
  const std::size_t statement = start_of_statement(code, at),
                    next = code.find_first_not_of(" \t", at + length);
  const std::string_view before = code.substr(statement, at - statement), above = code.substr(0, at);
  const bool declares = last_word(before) == "using" ||
                        (next != nowhere && code[next] == ';' && find_word(before, "typedef") != nowhere);
  return declares && std::ranges::count(above, '{') == std::ranges::count(above, '}');
}

/// The host has declared these already, and for the same sizes it has chosen other types.
void set_aside_own_integers(std::string_view code, std::vector<Edit>& edits) {
  for (const std::string_view name : {"int64_t", "uint64_t", "intptr_t", "uintptr_t", "int8_t"})
    for (std::size_t at = find_word(code, name); at != nowhere; at = find_word(code, name, at + 1))
      if (is_declared_at(code, at, name.size())) edits.emplace_back(at, 0, "twinfold_unused_");
}

void refer_to_dynamic_shared(std::string_view code, std::vector<Edit>& edits) {
  constexpr std::string_view keyword = "extern", qualifier = "__shared__";
  for (std::size_t shared = find_word(code, qualifier); shared != nowhere;
       shared = find_word(code, qualifier, shared + 1)) {
    const std::size_t begin = start_of_statement(code, shared), end = code.find(';', shared);
    const std::size_t at = find_word(code.substr(0, code.find_first_of(";#", shared)), keyword, begin);
    if (at == nowhere || end == nowhere || (!edits.empty() && edits.back().at >= begin)) continue;
    // NVRTC takes anything but an array for static.
    const bool is_array = code.find('[', shared) < end;
    edits.emplace_back(at, keyword.size(), is_array ? "thread_local" : "");
    if (!is_array) continue;
    edits.emplace_back(shared, qualifier.size(), "");
    edit_declarators(code, std::max(at, shared), end, edits);
  }
}

}  // namespace

std::string for_host_compiler(std::string_view text) {
  const std::string code = code_only(text);
  std::vector<Edit> edits;
  refer_to_dynamic_shared(code, edits);
  set_aside_own_integers(code, edits);
  std::ranges::stable_sort(edits, {}, &Edit::at);
  std::string rewritten;
  std::size_t done = 0;
  for (const auto& [at, length, with] : edits) {
    rewritten.append(text.substr(done, std::max(at, done) - done)).append(with);
    done = std::max(done, at + length);
  }
  return rewritten.append(text.substr(done));
}

}  // namespace twinfold::raw
