// Launching a raw kernel, at once or in the background.
#include "twinfold/raw.hpp"

#include <atomic>

#include "api/arrays.hpp"
#include "api/raw_arguments.hpp"
#include "eval/jobs.hpp"
#include "runtime/counters.hpp"

namespace twinfold {
namespace {

using api::RawPointer;
using Done = std::function<void(std::exception_ptr)>;

/// One launch, from its checks to the copies back.
class Launch {
 public:
  Launch(raw::Module& module, const std::string& name, std::span<const RawArgument> arguments,
         const LaunchOptions& options)
      : geometry_(api::geometry_of(name, options)),
        device_(api::device_for(arguments, options)),
        words_(arguments.size()) {
    if (options.check && !device_.is_cpu())
      fail<ValueError>("{}: check works only on the CPU, and this is on {}", name, device_);
    function_ = module.find(name, device_, options.check);
    api::check_count(*function_, arguments.size());
    arrays_.reserve(arguments.size());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (function_->parameters[i].passing == raw::Parameter::Passing::value)
        words_[i] = api::number_for(*function_, i, arguments[i].value());
      else
        arrays_.push_back(api::array_for(*function_, i, arguments[i], device_));
    }
  }

  void run() {
    api::Direct direct(device_);
    stage(direct);
    function_->launch(geometry_, words_, regions_);
    direct.finish();
    // A GPU's fault must show before a copy back is recorded, or it would spoil the host's array.
    if (std::ranges::any_of(
            arrays_, [&](const RawPointer& each) { return each.writes && each.given.device() != device_; }))
      runtime::backend(device_).wait();
    copy_back(/*is_submitted=*/false);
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
    const auto end_of_copies = end_of(1);
    start_kernel(end_of(0));
    // The kernel is using the caller's memory, so an error must now wait for its end like any other.
    try {
      FusedCall call(device_);
      for (const RawPointer& pointer : arrays_) call.borrow(pointer.given);
      copy_back(/*is_submitted=*/true);
      call.submit({}, end_of_copies);
    } catch (const std::exception&) {
      end_of_copies(std::current_exception());
    }
  }

 private:
  void copy_back(bool is_submitted) const {
    for (const RawPointer& pointer : arrays_) {
      if (!pointer.is_copied_back) continue;
      const graph::Lock lock;
      pointer.given.assign(*pointer.passed);
      // If the kernel is still to fail, the array keeps what it had.
      if (graph::Node& update = *pointer.given.view().storage->current;
          is_submitted && update.form == graph::Form::update)
        update.is_optional = true;
    }
  }

  void start_kernel(const Done& on_done) {
    api::Direct direct(device_);
    stage(direct);
    engine::Work work;
    std::vector<engine::Use> uses;
    work.run = [function = function_, geometry = geometry_, words = words_, regions = regions_]() mutable {
      function->launch(geometry, words, regions);
    };
    for (const RawPointer& pointer : arrays_) {
      const graph::Ref<graph::Node>& node = pointer.passed->view().storage->current;
      uses.push_back(engine::use_of(*node, pointer.writes));
      // A failure spoils a copy, so that it is not copied back, but never the caller's own array.
      (pointer.is_copied_back ? work.results : work.sources).push_back(node);
    }
    engine::Submission submission;
    submission.wait_for(device_);
    submission.add(std::move(work), std::move(uses));
    submission.start(on_done);
  }

  void stage(api::Direct& direct) {
    api::place(arrays_, *function_, device_, direct);
    for (const RawPointer& pointer : arrays_) {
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
  std::vector<RawPointer> arrays_;
  std::vector<raw::Region> regions_;
};

raw::Module& module_of(const std::shared_ptr<raw::Module>& held) {
  if (!held) fail<ValueError>("this RawModule or RawFunction was moved from");
  return *held;
}

}  // namespace

void RawFunction::operator()(const std::vector<RawArgument>& arguments, const LaunchOptions& options) const {
  Launch(module_of(module_), name_, arguments, options).run();
}

void RawFunction::submit(const std::vector<RawArgument>& arguments, const LaunchOptions& options,
                         const Done& on_done) const {
  Launch(module_of(module_), name_, arguments, options).submit(on_done);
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
    : module_(std::make_shared<raw::Module>(raw::Source(std::move(source), std::move(options)))) {}

RawFunction RawModule::get_function(std::string name) const {
  module_of(module_).announce(name);
  return {module_, std::move(name)};
}

}  // namespace twinfold
