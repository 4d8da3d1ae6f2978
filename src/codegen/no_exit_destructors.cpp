// A kernel may be compiled while the process exits: by another thread, or by the destructor of a user's
// global. LLVM's static tables must still be there, and it has no switch for that. So the linker sends here
// every request from this library to run something at exit, and none is kept. That includes Twinfold's own
// statics and `std::atexit`; what must run at exit uses glibc's `on_exit`.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses the name
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}
