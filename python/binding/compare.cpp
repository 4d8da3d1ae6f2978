// `compare`, and the facts about this machine that the command line shows.
#include "bind.hpp"
#include "define.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::python {

void bind_compare(nb::module_& module) {
  define(
      module, "compare", +[](nb::handle function, nb::handle inputs) {
        const Comparison comparison = detail::compare(
            [&](const std::vector<Array>& arrays) { return to_arrays(function(to_tuple(arrays))); },
            to_arrays(inputs));
        nb::list reports;
        for (const auto& [device, first, with_copies, seconds, rate, differing] : comparison)
          reports.append(nb::make_tuple(device.name(), first, with_copies, seconds, rate, differing));
        return nb::make_tuple(reports, to_string(comparison));
      });
  define(module, "format_seconds", detail::format_seconds);
  define(
      module, "environment", +[] {
        nb::dict facts;
        for (const auto& [name, value] : environment()) facts[name.c_str()] = value;
        return facts;
      });
}

}  // namespace twinfold::python
