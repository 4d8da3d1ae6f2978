#include "eval/stages.hpp"

#include "eval/streaming.hpp"

namespace twinfold::engine {

void prepare_stages(const plan::Plan& plan, Device device) {
  for (const plan::Plan::Stage& stage : plan.stages)
    if (const auto* stream = std::get_if<plan::Stream>(&stage)) prepare_stream(*stream, device);
}

void run_stages(const plan::Plan& plan, Device device, const Bindings& bindings) {
  runtime::Backend& backend = runtime::backend(device);
  for (const plan::Plan::Stage& stage : plan.stages) {
    if (const auto* launch = std::get_if<plan::Launch>(&stage)) {
      launch_on(backend, *launch, bindings);
    } else {
      run_stream(std::get<plan::Stream>(stage), device, bindings);
    }
  }
}

}  // namespace twinfold::engine
