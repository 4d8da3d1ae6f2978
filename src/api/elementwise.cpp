#include "twinfold/elementwise.hpp"

#include <algorithm>

#include "api/arrays.hpp"
#include "api/promotion.hpp"
#include "api/special_cases.hpp"
#include "eval/placement.hpp"

namespace twinfold {
namespace {

using graph::LayoutRef;

/// An element-wise operation whose operands have been checked, promoted and broadcast.
class Call {
 public:
  Call(const OperationInfo& operation, std::span<const Operand> operands, api::Signature signature,
       std::optional<Device> if_no_arrays = {})
      : operation_(operation) {
    std::array<const Layout*, 3> layouts{};
    const graph::View* first = nullptr;
    bool is_uniform = true;
    std::size_t arrays = 0;
    for (const Operand& operand : operands) {
      if (operand.array() == nullptr) continue;
      const graph::View& view = operand.array()->view();
      if (first == nullptr) {
        first = &view;
        device_ = view.device;
      }
      if (view.device != device_) device_ = engine::common_device(operation.name, device_, view.device);
      is_uniform = is_uniform && view.layout == first->layout;
      layouts[arrays++] = view.layout.get();
    }
    if (first == nullptr) device_ = if_no_arrays ? *if_no_arrays : default_device();
    if (first != nullptr && is_uniform && first->layout->is_result_layout &&
        first->layout->dtype == signature.result) {
      layout_ = first->layout;
    } else {
      layout_ = result_layout(signature.result, std::span(layouts).first(arrays));
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
      convert(i, operands[i], i == 0 && operation.rule == TypeRule::selection ? bool_ : signature.computed);
  }

  const graph::SharedLayout& layout() const { return *layout_; }
  Device device() const { return device_; }

  /// It takes the layout and the inputs.
  engine::Recipe recipe() {
    return {graph::Form::apply, device_, std::move(layout_), std::span(inputs_).first(operation_.arity),
            operation_.operation};
  }

 private:
  LayoutRef result_layout(DType dtype, std::span<const Layout* const> operands) const {
    Shape shape;
    for (const Layout* operand : operands) shape = api::broadcast(operation_.name, shape, operand->shape);
    check_shape(operation_.name, shape, dtype);
    return graph::share(dense_layout_like(dtype, shape, operands));
  }

  void convert(std::size_t i, const Operand& operand, DType dtype) {
    if (const Array* array = operand.array()) {
      if (api::dtype_of(operand) != dtype) array = &(converted_[i] = api::as_dtype(*array, dtype));
      inputs_[i] = array->view().input();
    } else if (is_integer(dtype) && operand.scalar().is_weak() && !operand.scalar().fits(dtype)) {
      fail<OverflowError>("{}: the integer {} is out of bounds for {}", operation_.name,
                          to_string(operand.scalar()), dtype);
    } else {
      inputs_[i] = api::input_of(operand.scalar().cast(dtype));
    }
  }

  const OperationInfo& operation_;
  Device device_;
  LayoutRef layout_;
  std::array<Array, 3> converted_;
  std::array<graph::Input, 3> inputs_;
};

api::Signature check(Operation operation, std::span<const Operand> operands) {
  const OperationInfo& row = info(operation);
  if (std::ssize(operands) != row.arity)
    fail<TypeError>("{}: takes {} operands, not {}", row.name, row.arity, operands.size());
  return api::signature_of(row, operands);
}

/// Whether an operand in outside memory needs a conversion, which must not be stored by itself.
bool converts_volatile(std::span<const Operand> operands, DType computed) {
  return std::ranges::any_of(operands, [&](const Operand& operand) {
    return operand.array() != nullptr && api::dtype_of(operand) != computed &&
           operand.array()->view().storage->is_volatile();
  });
}

void check_destination(std::string_view name, const graph::View& out, const Layout& result, Device device) {
  api::check_writable(name, out);
  if (kind(result.dtype) > kind(out.layout->dtype))
    fail<TypeError>("{}: cannot put a {} result into a {} array", name, result.dtype, out.layout->dtype);
  if (!api::broadcasts_to(name, result.shape, out.layout->shape))
    fail<ValueError>("{}: a result of shape {} does not fit a destination of shape {}", name, result.shape,
                     out.layout->shape);
  engine::common_device(name, device, out.device);
}

}  // namespace

Array apply(Operation operation, std::span<const Operand> operands) {
  const api::Signature signature = check(operation, operands);
  if (api::has_special_cases(info(operation)))
    if (std::optional<Array> special = api::apply_special_case(operation, operands, signature))
      return *std::move(special);
  const graph::Lock lock;
  const auto record = [&] {
    Call call(info(operation), operands, signature);
    const bool is_scalar = call.layout().rank() == 0;
    return api::compute(call.recipe(), is_scalar);
  };
  return converts_volatile(operands, signature.computed) ? api::as_one_operation(operands, record) : record();
}

void apply_into(const Array& out, Operation operation, std::span<const Operand> operands) {
  const api::Signature signature = check(operation, operands);
  const OperationInfo& row = info(operation);
  const graph::Lock lock;
  const bool is_direct = !api::has_special_cases(row) && signature.result == out.dtype() && out.size() > 0 &&
                         !converts_volatile(operands, signature.computed);
  if (is_direct) {
    Call call(row, operands, signature, out.device());
    check_destination(row.name, out.view(), call.layout(), call.device());
    engine::record_write(out.view(), call.recipe());
    return;
  }
  api::as_one_operation(operands, [&] {
    const Array result = apply(operation, operands);
    const bool has_arrays = std::ranges::any_of(operands, &Operand::array);
    check_destination(row.name, out.view(), *result.view().layout,
                      has_arrays ? result.device() : out.device());
    out.assign(result);
    return Array();
  });
}

void apply_in_place(Array& x, Operation operation, const Operand& y) {
  const std::array<Operand, 2> operands{x, y};
  if (x.is_scalar()) {
    x = twinfold::apply(operation, operands);
  } else {
    apply_into(x, operation, operands);
  }
}

Array astype(const Array& x, DType dtype) {
  const graph::Lock lock;
  return api::cast(x, api::copy_layout(x.view().layout, dtype));
}

Array copy(const Array& x) { return astype(x, x.dtype()); }

Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high) {
  // A Python integer beyond the dtype's range clips nothing on its own side.
  const auto binds = [&](const std::optional<Operand>& bound, bool from_below) {
    if (!bound || bound->array() != nullptr || !bound->scalar().is_weak()) return bound.has_value();
    return bound->scalar().fits(x.dtype()) || (bound->scalar().as<double>() < 0) != from_below;
  };
  const std::array<Operand, 3> operands{x, low.value_or(false), high.value_or(false)};
  return api::as_one_operation(operands, [&] {
    const Array raised = binds(low, true) ? maximum(x, *low) : copy(x);
    return binds(high, false) ? minimum(raised, *high) : raised;
  });
}

}  // namespace twinfold
