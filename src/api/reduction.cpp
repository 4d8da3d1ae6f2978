#include "twinfold/reduction.hpp"

#include <cmath>

#include "api/arrays.hpp"
#include "api/extremes.hpp"
#include "api/reduce.hpp"
#include "eval/placement.hpp"
#include "twinfold/elementwise.hpp"

namespace twinfold {
namespace {

using api::accumulator_of;
using api::as_dtype;

/// The axes of one call, and reductions over them that keep them.
class Axes {
 public:
  Axes(std::string_view name, const Array& x, const ReductionOptions& options)
      : name_(name), shape_(x.shape()) {
    if (options.axis) {
      axes_ = api::normalize_axes(name, *options.axis, x.ndim());
      std::ranges::sort(axes_);
    } else {
      axes_ = axis_range(0, x.ndim());
    }
  }

  const Dims& list() const { return axes_; }

  std::int64_t count() const {
    std::int64_t count = 1;
    for (const std::int64_t axis : axes_) count *= shape_[axis];
    return count;
  }

  void check_has_elements() const {
    if (count() == 0) fail<ValueError>("{}: axes {} of shape {} have no elements", name_, axes_, shape_);
  }

  Array reduce(const Array& x, Operation operation) const {
    if (operation == Operation::minimum || operation == Operation::maximum) check_has_elements();
    return api::reduce(x, operation, axes_);
  }
  Array sum(const Array& x) const { return reduce(x, Operation::add); }
  /// In `dtype`.
  Array sum(const Array& x, DType dtype) const {
    return has_narrow_sum(x, dtype) ? as_dtype(sum(as_dtype(x, int32)), dtype) : sum(as_dtype(x, dtype));
  }
  Array mean(const Array& x, DType dtype) const { return sum(x, dtype) / count(); }

 private:
  /// Whether 32 bits hold the sum exactly, as the dtype would. A CPU then adds twice as many at once.
  bool has_narrow_sum(const Array& x, DType dtype) const {
    constexpr std::int64_t least_size = 1 << 14, least_count = 16;
    const int bits = x.dtype() == bool_ ? 0 : 8 * itemsize(x.dtype());
    return itemsize(dtype) == 8 && !is_floating(x.dtype()) && bits <= 16 && x.size() >= least_size &&
           count() >= least_count && count() < std::int64_t{1} << (31 - bits) &&
           engine::runs_on_cpu(x.device());
  }

  std::string_view name_;
  Shape shape_;
  Dims axes_;
};

/// `formula` takes the axes, and keeps them in its result.
template <class Formula>
Array reduction(std::string_view name, const Array& x, const ReductionOptions& options,
                const Formula& formula) {
  const Axes axes(name, x, options);
  return api::as_one_operation(
      {x}, [&] { return api::finish_reduction(formula(axes), axes.list(), options.keepdims); });
}

Array fold(std::string_view name, const Array& x, const ReductionOptions& options, Operation operation,
           DType dtype) {
  return reduction(name, x, options, [&](const Axes& axes) {
    if (operation == Operation::add && dtype == accumulator_of(dtype)) return axes.sum(x, dtype);
    return as_dtype(axes.reduce(api::as_accumulated(x, dtype), operation), dtype);
  });
}

DType real_dtype(const Array& x) { return is_floating(x.dtype()) ? x.dtype() : float64; }

Array extreme_position(std::string_view name, const Array& x, const ReductionOptions& options,
                       Operation operation) {
  if (options.axis && options.axis->size() != 1)
    fail<TypeError>("{}: takes one axis, not {}", name, *options.axis);
  return reduction(name, x, options, [&](const Axes& axes) {
    axes.check_has_elements();
    return api::position_of_extreme(x, operation, axes.list());
  });
}

Array variance(const Array& x, const Axes& axes, double correction) {
  const DType wide = accumulator_of(real_dtype(x));
  const Array mean = axes.mean(x, wide);
  return axes.sum(square(as_dtype(x, wide) - mean)) /
         std::max(static_cast<double>(axes.count()) - correction, 0.0);
}

Array norm(const Array& x, const Axes& axes, double order) {
  if (order == 2) return sqrt(axes.sum(square(x)));
  if (order == 1) return axes.sum(abs(x));
  if (order == 0) return axes.sum(astype(x != 0, x.dtype()));
  if (order == HUGE_VAL) return axes.count() == 0 ? axes.sum(x) : axes.reduce(abs(x), Operation::maximum);
  if (order == -HUGE_VAL) return axes.reduce(abs(x), Operation::minimum);
  return pow(axes.sum(pow(abs(x), order)), 1 / order);
}

}  // namespace

Array sum(const Array& x, const ReductionOptions& options) {
  return fold("sum", x, options, Operation::add, options.dtype.value_or(api::total_dtype(x.dtype())));
}

Array prod(const Array& x, const ReductionOptions& options) {
  return fold("prod", x, options, Operation::multiply, options.dtype.value_or(api::total_dtype(x.dtype())));
}

Array min(const Array& x, const ReductionOptions& options) {
  return fold("min", x, options, Operation::minimum, x.dtype());
}
Array max(const Array& x, const ReductionOptions& options) {
  return fold("max", x, options, Operation::maximum, x.dtype());
}
Array any(const Array& x, const ReductionOptions& options) {
  return fold("any", x, options, Operation::add, bool_);
}
Array all(const Array& x, const ReductionOptions& options) {
  return fold("all", x, options, Operation::multiply, bool_);
}

Array argmin(const Array& x, const ReductionOptions& options) {
  return extreme_position("argmin", x, options, Operation::minimum);
}
Array argmax(const Array& x, const ReductionOptions& options) {
  return extreme_position("argmax", x, options, Operation::maximum);
}

Array count_nonzero(const Array& x, const ReductionOptions& options) {
  return reduction("count_nonzero", x, options,
                   [&](const Axes& axes) { return axes.sum(as_dtype(x, bool_), int64); });
}

Array mean(const Array& x, const ReductionOptions& options) {
  const DType dtype = options.dtype.value_or(real_dtype(x));
  return reduction("mean", x, options,
                   [&](const Axes& axes) { return as_dtype(axes.mean(x, accumulator_of(dtype)), dtype); });
}

Array var(const Array& x, const ReductionOptions& options, double correction) {
  return reduction("var", x, options,
                   [&](const Axes& axes) { return as_dtype(variance(x, axes, correction), real_dtype(x)); });
}

Array stddev(const Array& x, const ReductionOptions& options, double correction) {
  return reduction("std", x, options, [&](const Axes& axes) {
    return as_dtype(sqrt(variance(x, axes, correction)), real_dtype(x));
  });
}

Array vector_norm(const Array& x, const ReductionOptions& options, double order) {
  return reduction("vector_norm", x, options, [&](const Axes& axes) {
    return as_dtype(norm(as_dtype(x, accumulator_of(real_dtype(x))), axes, order), real_dtype(x));
  });
}

}  // namespace twinfold
