// `compare`.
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
  define(module, "steady_seconds", +[](nb::handle call) { return detail::steady_seconds(call, cpu); });
}

}  // namespace twinfold::python
