// Keeps a GPU's work in the order of the calls, whichever streams it goes on.
#pragma once

#include "runtime/cuda/context.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime::cuda {

class Order {
 public:
  explicit Order(const Context& context) : driver_(context.driver()), event_(context, driver_.event_destroy) {
    const Context::Scope scope(context);
    driver_.event_create(event_.receiver(), EventFlags::without_timing);
  }

  /// Calls `enqueue`, whose work on `stream` then follows all that came this way before. The context must be
  /// current.
  template <class Enqueue>
  void append(StreamHandle stream, const Enqueue& enqueue) {
    const bool is_legacy = stream == legacy_stream;
    const auto lock = hold(Lock::streams);
    if (was_legacy_ && !is_legacy) driver_.event_record(event_.get(), legacy_stream);
    if (!was_legacy_ || !is_legacy) driver_.stream_wait_event(stream, event_.get(), 0);
    was_legacy_ = is_legacy;
    enqueue();
    // A caller's stream may be gone by the next call, so its end is marked now.
    if (!is_legacy) driver_.event_record(event_.get(), stream);
  }

 private:
  const Driver& driver_;
  Owned<EventHandle> event_;
  bool was_legacy_ = true;
};

}  // namespace twinfold::runtime::cuda
