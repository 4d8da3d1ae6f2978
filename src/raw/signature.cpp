#include "raw/signature.hpp"

#include <format>

#include "raw/words.hpp"

namespace twinfold::raw {
namespace {

std::vector<std::string_view> parameter_names(std::string_view source, std::string_view kernel) {
  constexpr auto nowhere = std::string_view::npos;
  for (std::size_t at = source.find("__global__"); at != nowhere; at = source.find("__global__", at + 1)) {
    const std::string_view head = source.substr(at, source.find_first_of("{;", at) - at);
    const std::size_t open = head.rfind('(');
    if (open == nowhere || last_word(head.substr(0, open)) != kernel) continue;
    std::vector<std::string_view> names;
    for (std::size_t start = open, end; (end = head.find_first_of(",)", start + 1)) != nowhere; start = end) {
      const std::string_view declaration = head.substr(start, end - start);
      names.push_back(last_word(declaration.substr(0, declaration.find_first_of("[="))));
    }
    return names;
  }
  return {};
}

}  // namespace

Parameter decode_parameter(int code) {
  Parameter parameter{static_cast<Parameter::Passing>(code / 100 % 10), {}, code / 1000, {}};
  for (const DTypeInfo& info : dtypes)
    if (static_cast<int>(info.kind) + 1 == code / 10 % 10 && info.itemsize == code % 10)
      parameter.dtype = info.dtype;
  return parameter;
}

void label_parameters(std::string_view source, std::string_view kernel, std::span<Parameter> parameters) {
  const std::string code = code_only(source);
  const auto names = parameter_names(code, last_word(kernel.substr(0, kernel.find('<'))));
  for (std::size_t i = 0; i < parameters.size(); ++i)
    parameters[i].label = std::format(
        "parameter {}{}", i + 1, names.size() == parameters.size() ? std::format(" ({})", names[i]) : "");
}

}  // namespace twinfold::raw
