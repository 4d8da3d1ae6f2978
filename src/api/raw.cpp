// Checking a raw kernel's arguments, and bringing arrays to where it needs them.
#include "twinfold/raw.hpp"

#include <atomic>

#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "eval/jobs.hpp"
#include "raw/module.hpp"
#include "runtime/counters.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using Direction = RawArgument::Direction;
using Passing = raw::Parameter::Passing;
using Done = std::function<void(std::exception_ptr)>;

std::array<unsigned, 3> sizes_of(std::string_view kernel, std::string_view what, const Dims& given,
                                 const std::array<std::int64_t, 3>& most) {
  std::array<unsigned, 3> sizes{1, 1, 1};
  if (given.empty() || given.size() > 3)
    fail<ValueError>("{}: the {} {} must have one to three sizes", kernel, what, given);
  for (int axis = 0; axis < given.size(); ++axis) {
    if (given[axis] < 1 || given[axis] > most[axis])
      fail<ValueError>("{}: in the {} {}, {} must be from 1 to {}", kernel, what, given, "xyz"[axis],
                       most[axis]);
    sizes[axis] = static_cast<unsigned>(given[axis]);
  }
  return sizes;
}

runtime::Geometry geometry_of(std::string_view kernel, const LaunchOptions& options) {
  using runtime::Geometry;
  const Geometry geometry{sizes_of(kernel, "grid", options.grid, {(1U << 31) - 1, 65535, 65535}),
                          sizes_of(kernel, "block", options.block, {1024, 1024, 64}),
                          static_cast<unsigned>(options.shared)};
  if (geometry.threads() > Geometry::most_threads)
    fail<ValueError>("{}: the block {} has more than {} threads", kernel, options.block,
                     Geometry::most_threads);
  if (options.shared < 0 || options.shared > Geometry::most_shared_bytes)
    fail<ValueError>("{}: shared memory of {} bytes is not from 0 to {}", kernel, options.shared,
                     Geometry::most_shared_bytes);
  return geometry;
}

Device device_for(std::span<const RawArgument> arguments, const LaunchOptions& options) {
  if (options.device) return *options.device;
  for (const RawArgument& argument : arguments)
    if (const Array* array = argument.value.array(); array != nullptr && !array->device().is_cpu())
      return array->device();
  return cpu;
}

/// Whether a kernel can take the array's own memory: it is dense, or it is pitched and has dense rows.
bool is_laid_out_for_kernels(const Array& x) {
  const bool is_pitched = x.memory() == MemoryKind::pitched && x.ndim() > 1;
  std::int64_t stride = itemsize(x.dtype());
  for (int axis = x.ndim(); axis-- > 0; stride *= x.shape()[axis]) {
    if (is_pitched && axis == x.ndim() - 2) stride = std::max(stride, x.strides()[axis]);
    if (x.shape()[axis] > 1 && x.strides()[axis] != stride) return false;
  }
  return !x.is_byte_swapped();
}

/// One launch, from its checks to the copies back.
class Launch {
 public:
  Launch(raw::Module& module, const std::string& name, std::span<const RawArgument> arguments,
         const LaunchOptions& options)
      : geometry_(geometry_of(name, options)),
        device_(device_for(arguments, options)),
        words_(arguments.size()) {
    if (options.check && !device_.is_cpu())
      fail<ValueError>("{}: check works only on the CPU, and this is on {}", name, device_);
    function_ = module.find(name, device_, options.check);
    const std::span parameters(function_->parameters);
    if (arguments.size() < parameters.size())
      fail<TypeError>("{}: {} has no argument", name, parameters[arguments.size()].label);
    if (arguments.size() > parameters.size())
      fail<TypeError>("{}: takes {} arguments, not {}", name, parameters.size(), arguments.size());
    arrays_.reserve(arguments.size());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (parameters[i].passing == Passing::value)
        words_[i] = number_for(parameters[i], arguments[i].value);
      else
        arrays_.push_back(array_for(i, arguments[i]));
    }
  }

  void run() {
    api::Direct direct(device_);
    stage(direct);
    function_->launch(geometry_, words_, regions_);
    direct.finish();
    copy_back();
  }

  void submit(const Done& on_done) {
    // The kernel and the copies back are two submissions, and the later to end reports for both.
    struct Ends {
      std::array<std::exception_ptr, 2> errors;
      std::atomic<int> left = 2;
    };
    const auto end_of = [ends = std::make_shared<Ends>(), &on_done](int part) {
      return [=](const std::exception_ptr& error) {
        ends->errors[part] = error;
        if (--ends->left == 0) on_done(ends->errors[0] ? ends->errors[0] : ends->errors[1]);
      };
    };
    start_kernel(end_of(0));
    FusedCall call(device_);
    for (const Pointer& pointer : arrays_) call.borrow(pointer.given);
    copy_back();
    call.submit({}, end_of(1));
  }

 private:
  struct Pointer {
    int parameter;
    Array given;
    std::optional<Array> passed;
    bool reads, writes;
    bool is_copied_back = false;
  };

  void copy_back() const {
    for (const Pointer& pointer : arrays_)
      if (pointer.is_copied_back) pointer.given.assign(*pointer.passed);
  }

  void start_kernel(const Done& on_done) {
    api::Direct direct(device_);
    stage(direct);
    engine::Work work;
    std::vector<engine::Use> uses;
    work.run = [function = function_, geometry = geometry_, words = words_, regions = regions_]() mutable {
      function->launch(geometry, words, regions);
    };
    for (const Pointer& pointer : arrays_) {
      const graph::Ref<graph::Node>& node = pointer.passed->view().storage->current;
      uses.push_back(engine::use_of(*node, false));
      (pointer.writes ? work.results : work.sources).push_back(node);
    }
    engine::Submission submission;
    submission.wait_for(device_);
    submission.add(std::move(work), std::move(uses));
    submission.start(on_done);
  }

  std::uint64_t number_for(const raw::Parameter& parameter, const Operand& argument) const {
    const std::string_view name = function_->name, label = parameter.label;
    if (!parameter.dtype)
      fail<TypeError>("{}: {} is not a number or a pointer; pass it through an array", name, label);
    if (argument.array() != nullptr && argument.array()->ndim() != 0)
      fail<TypeError>("{}: {} takes a number, not an array of shape {}", name, label,
                      argument.array()->shape());
    const Scalar number = argument.array() != nullptr ? argument.array()->scalar() : argument.scalar();
    if (is_floating(number.dtype()) && !is_floating(*parameter.dtype))
      fail<TypeError>("{}: {} takes {}, not the float {}", name, label, *parameter.dtype, to_string(number));
    if (!number.fits(*parameter.dtype))
      fail<OverflowError>("{}: {} takes {}, which cannot hold {}", name, label, *parameter.dtype,
                          to_string(number));
    return number.cast(*parameter.dtype).bits();
  }

  Pointer array_for(int index, const RawArgument& argument) const {
    const raw::Parameter& parameter = function_->parameters[index];
    const std::string_view name = function_->name, label = parameter.label;
    const Array* array = argument.value.array();
    if (array == nullptr)
      fail<TypeError>("{}: {} is a pointer, and takes an array, not a number", name, label);
    if (parameter.dtype && *parameter.dtype != array->dtype())
      fail<TypeError>("{}: {} points to {}, but the array holds {}", name, label, *parameter.dtype,
                      array->dtype());
    if (!array->device().is_cpu() && array->device() != device_)
      fail<ValueError>("{}: the array for {} is on {}, and the launch is on {}; move it with to_device", name,
                       label, array->device(), device_);
    const bool writes = parameter.passing == Passing::pointer && argument.direction != Direction::in;
    if (writes && (array->is_read_only() || array->is_scalar() || array->view().layout->may_overlap_itself) &&
        array->size() > 0)
      fail<ValueError>("{}: {} is not const, but its array cannot be written to; wrap it in In()", name,
                       label);
    return {index, *array, {}, argument.direction != Direction::out || !writes, writes};
  }

  /// Finds or makes the array that the kernel is given. Arguments that are one view share it.
  void place(Pointer& pointer, std::span<const Pointer> all, api::Direct& direct) const {
    const raw::Parameter& parameter = function_->parameters[pointer.parameter];
    const Array& given = pointer.given;
    const auto address_of = [&](const Array& x) { return reinterpret_cast<std::intptr_t>(direct.read(x)); };
    const bool may_be_spoiled = parameter.passing == Passing::pointer && !pointer.writes;
    if (given.device() == device_ && !may_be_spoiled && is_laid_out_for_kernels(given) &&
        address_of(given) % parameter.alignment == 0) {
      pointer.passed = given;
      return;
    }
    pointer.is_copied_back = pointer.writes;
    bool reads = pointer.reads;
    for (const Pointer& other : all) {
      if (&other == &pointer || may_be_spoiled || !(pointer.writes || other.writes) ||
          other.given.device() != given.device())
        continue;
      const std::int64_t distance = address_of(other.given) - address_of(given);
      if (distance == 0 && other.given.view().layout == given.view().layout) {
        if (&other < &pointer &&
            (other.writes || function_->parameters[other.parameter].passing == Passing::const_pointer))
          pointer.passed = other.passed;
        reads = reads || other.reads;
      } else if (pointer.writes && other.writes &&
                 may_overlap(*given.view().layout, *other.given.view().layout, distance)) {
        fail<ValueError>(
            "{}: the arrays for {} and {} overlap and are both written, so neither can be copied",
            function_->name, parameter.label, function_->parameters[other.parameter].label);
      }
    }
    if (pointer.passed) return;
    pointer.passed = empty(given.shape(), {given.dtype(), device_});
    if (reads) pointer.passed->assign(given);
  }

  void stage(api::Direct& direct) {
    for (Pointer& pointer : arrays_) place(pointer, arrays_, direct);
    for (const Pointer& pointer : arrays_) {
      const Array& x = *pointer.passed;
      std::byte* const first = pointer.writes ? direct.write(x) : direct.read(x);
      words_[pointer.parameter] = reinterpret_cast<std::uintptr_t>(first);
      if (device_.is_cpu())
        regions_.push_back({pointer.parameter,
                            {first, static_cast<std::size_t>(x.size() * itemsize(x.dtype()))},
                            itemsize(x.dtype()),
                            pointer.writes});
    }
    ++runtime::counters.launches;
  }

  runtime::Geometry geometry_;
  Device device_;
  std::shared_ptr<const raw::Function> function_;
  std::vector<std::uint64_t> words_;
  std::vector<Pointer> arrays_;
  std::vector<raw::Region> regions_;
};

}  // namespace

void RawFunction::operator()(const std::vector<RawArgument>& arguments, const LaunchOptions& options) const {
  Launch(*module_, name_, arguments, options).run();
}

void RawFunction::submit(const std::vector<RawArgument>& arguments, const LaunchOptions& options,
                         const Done& on_done) const {
  Launch(*module_, name_, arguments, options).submit(on_done);
}

Future<void> RawFunction::submit(const std::vector<RawArgument>& arguments,
                                 const LaunchOptions& options) const {
  const auto outcome = std::make_shared<detail::Outcome<void>>();
  submit(arguments, options, [outcome](const std::exception_ptr& error) {
    outcome->finish_with([&] {
      if (error) std::rethrow_exception(error);
    });
  });
  return {outcome, {detail::loan_until(outcome)}};
}

RawModule::RawModule(std::string source, std::vector<std::string> options)
    : module_(std::make_shared<raw::Module>(raw::Source{std::move(source), std::move(options)})) {}

RawFunction RawModule::get_function(std::string name) const {
  module_->announce(name);
  return {module_, std::move(name)};
}

}  // namespace twinfold
