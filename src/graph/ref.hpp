// Counted references to pooled objects, which make recording an operation cheap.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace twinfold::graph {

/// `T` has a `references` count and a `static void destroy(T*)`.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* object) : object_(object) {
    if (object_ != nullptr) ++object_->references;
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && --object_->references == 0) T::destroy(object_);
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  /// Gives up the object without dropping its count.
  T* release() { return std::exchange(object_, nullptr); }

  friend bool operator==(const Ref&, const Ref&) = default;

 private:
  T* object_ = nullptr;
};

/// Keeps some freed objects of type `T` for reuse.
template <class T>
class Pooled {
 public:
  static void* operator new(std::size_t bytes) {
    if (first_ == nullptr) return ::operator new(bytes);
    --count_;
    return std::exchange(first_, first_->next);
  }

  static void operator delete(void* memory) {
    if (count_ == capacity) {
      ::operator delete(memory);
      return;
    }
    ++count_;
    first_ = ::new (memory) Spare{first_};
  }

 private:
  struct Spare {
    Spare* next;
  };

#ifdef __SANITIZE_ADDRESS__
  static constexpr int capacity = 0;
#else
  static constexpr int capacity = 1024;
#endif
  static inline Spare* first_ = nullptr;
  static inline int count_ = 0;
};

}  // namespace twinfold::graph
