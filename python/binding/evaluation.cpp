// Asking for values, and about the devices and the work done.
#include "bind.hpp"
#include "define.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::python {
namespace {

nb::dict stats_by_name() {
  const Stats totals = stats();
  nb::dict result;
  result["compiles"] = totals.compiles;
  result["disk_hits"] = totals.disk_hits;
  result["plans"] = totals.plans;
  result["launches"] = totals.launches;
  result["allocations"] = totals.allocations;
  result["bytes_in_use"] = totals.bytes_in_use;
  result["bytes_cached"] = totals.bytes_cached;
  result["bytes_uploaded"] = totals.bytes_uploaded;
  result["bytes_downloaded"] = totals.bytes_downloaded;
  return result;
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  define(module, "eval", +[](nb::handle arrays) { eval(to_arrays(arrays)); });
  define(module, "explain", +[](nb::handle arrays) { return explain(to_arrays(arrays)); });
  define(module, "item", +[](const Array& x) { return x.scalar(); });
  define(
      module, "to_string",
      +[](const Array& x, int precision, std::int64_t threshold, int edge_items, int line_width,
          bool suppress, const std::string& separator, int indent) {
        return to_string(x, {precision, threshold, edge_items, line_width, suppress, separator, indent});
      });
  define(module, "synchronize", synchronize);
  define(module, "stats", stats_by_name);
  define(module, "release_memory", release_memory);
  define(module, "best_device", best_device);
  define(module, "default_device", default_device);
  define(
      module, "devices", +[] {
        nb::list all;
        for (const Device device : devices()) all.append(device);
        return all;
      });
  define(
      module, "environment", +[] {
        nb::dict facts;
        for (const auto& [name, value] : environment()) facts[name.c_str()] = value;
        return facts;
      });
}

}  // namespace twinfold::python
