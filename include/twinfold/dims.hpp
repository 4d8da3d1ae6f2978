// A short list of integers with one entry for each axis: a shape, strides, or a choice of axes.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace twinfold {

inline constexpr int max_rank = 32;

/// Lives on the stack, and copies only the entries in use. More than `max_rank` entries are a ValueError.
class Dims {
 public:
  Dims() {}  // NOLINT(modernize-use-equals-default): `Dims{}` must not clear the spare entries
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  /// Takes any mix of integer types, so that `{rows, vector.size()}` needs no cast.
  template <std::integral... Integers>
    requires(sizeof...(Integers) > 0)
  Dims(Integers... values) {
    (push_back(static_cast<std::int64_t>(values)), ...);
  }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }

  static Dims filled(int count, std::int64_t value) {
    Dims dims;
    for (int i = 0; i < count; ++i) dims.push_back(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// A negative position counts from the end. Neither kind is checked.
  std::int64_t& operator[](std::int64_t i) { return values_[place_of(i)]; }
  std::int64_t operator[](std::int64_t i) const { return values_[place_of(i)]; }
  std::int64_t back() const { return (*this)[size_ - 1]; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return begin() + size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size_; }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) refuse_rank();
    values_[static_cast<std::size_t>(size_++)] = value;
  }
  void insert(int position, std::int64_t value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(int position) {
    std::copy(begin() + position + 1, end(), begin() + position);
    --size_;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] static void refuse_rank();
  std::size_t place_of(std::int64_t i) const { return static_cast<std::size_t>(i < 0 ? i + size_ : i); }

  int size_ = 0;
  std::array<std::int64_t, max_rank> values_;
};

using Shape = Dims;

/// A `std::optional<Dims>` that can also be written `{0, 1}`.
struct OptionalDims : std::optional<Dims> {
  using std::optional<Dims>::optional;
  OptionalDims() = default;
  OptionalDims(const std::optional<Dims>& dims) : std::optional<Dims>(dims) {}
  template <std::integral... Integers>
    requires(sizeof...(Integers) > 1)
  OptionalDims(Integers... values) : std::optional<Dims>(std::in_place, values...) {}
};

/// As Python writes a tuple: "(3, 4)", "(5,)", "()".
std::string to_string(const Dims& dims);

}  // namespace twinfold
