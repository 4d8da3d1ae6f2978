#include "raw/source.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "core/fail.hpp"
#include "raw/words.hpp"
#include "runtime/compile.hpp"

namespace twinfold::raw {
namespace {

constexpr std::size_t most_source_bytes = 16 << 20;

/// A macro may name such a file.
bool includes_own_files(std::string_view text) {
  const std::string code = code_only(text);
  for (std::size_t at = find_word(code, "include"); at != std::string::npos;
       at = find_word(code, "include", at + 1)) {
    const std::size_t name = std::min(code.find_first_not_of(" \t", at + 7), code.size());
    if (!text.substr(name).starts_with('<') || text.substr(name).starts_with("</")) return true;
  }
  return false;
}

void check_text(std::string_view what, std::string_view text) {
  if (text.size() > most_source_bytes)
    fail<ValueError>("RawModule: {} is over {} MiB", what, most_source_bytes >> 20);
  if (text.contains('\0')) fail<ValueError>("RawModule: {} holds a null character", what);
}

Option parse(std::string as_given) {
  // The long names of the options that Twinfold reads, where they are not the short ones with another dash.
  constexpr std::array<std::array<std::string_view, 2>, 5> short_names{{{"define-macro", "D"},
                                                                        {"undefine-macro", "U"},
                                                                        {"include-path", "I"},
                                                                        {"pre-include", "include"},
                                                                        {"gpu-architecture", "arch"}}};
  std::string_view given = as_given;
  const bool is_letter = given.starts_with("-D") || given.starts_with("-U") || given.starts_with("-I");
  given.remove_prefix(given.starts_with("--") ? 2 : 1);
  std::string_view name = given.substr(0, is_letter ? 1 : given.find_first_of("= "));
  const std::string_view value =
      given.substr(std::min(given.find_first_not_of("= ", name.size()), given.size()));
  for (const auto& [long_name, short_name] : short_names)
    if (name == long_name) name = short_name;
  return {std::string(name), std::string(value), std::move(as_given)};
}

/// Nothing for an option that the compiler must get itself.
std::optional<std::string> as_directive(const Option& option) {
  const std::string_view value = option.value, macro = value.substr(0, value.find_first_of("=( "));
  if (option.name == "include") return std::format("#include \"{}\"\n", value);
  // Reserved names and NDEBUG are meant for the compiler's own headers.
  if (macro.empty() || macro.starts_with('_') || macro == "NDEBUG") return {};
  if (option.name == "U") return std::format("#undef {}\n", macro);
  if (option.name != "D") return {};
  const std::size_t equals = value.find('=');
  return std::format("#undef {}\n#define {} {}\n", macro, value.substr(0, equals),
                     equals == std::string_view::npos ? "1" : value.substr(equals + 1));
}

}  // namespace

Source::Source(std::string text, std::vector<std::string> options) : text_(std::move(text)) {
  // Some editors start a file with a byte order mark, which a compiler takes only at the very top.
  if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
  check_text("the source", text_);
  std::string includes;
  for (std::string& option : options) {
    check_text("an option", option);
    if (!option.starts_with('-'))
      fail<ValueError>("RawModule: the option {:?} does not start with '-'; join a value to its option",
                       option);
    Option parsed = parse(std::move(option));
    if (const auto directive = as_directive(parsed))
      (parsed.name == "include" ? includes : preamble_) += *directive;
    else
      options_.push_back(std::move(parsed));
  }
  preamble_ += includes;
}

std::optional<std::string_view> Source::option(std::string_view name) const {
  const auto from_last = std::ranges::find_last(options_, name, &Option::name);
  if (from_last.empty()) return {};
  return from_last.front().value;
}

bool Source::contracts() const {
  return option("fmad").value_or(option("use_fast_math") ? "true" : "false") == "true";
}

std::string Source::cached_code(std::span<const std::string> names, const std::string& compiler,
                                const std::function<std::string()>& build) const {
  std::optional<std::string> key;
  if (!option("I") && !includes_own_files(preamble_) && !includes_own_files(text_)) {
    key = std::format("{}\n{}\n{:?}\n{}\n{}", compiler, names, preamble_, text_.size(), text_);
    for (const Option& each : options_) *key += std::format("\n{:?}", each.as_given);
  }
  runtime::Code code = runtime::cached_code(key, build);
  runtime::count_compilation(code.from_disk);
  return std::move(code.bytes);
}

}  // namespace twinfold::raw
