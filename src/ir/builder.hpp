// Writing IR as ordinary C++ expressions. Types are checked as each instruction is added.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "ir/program.hpp"
#include "twinfold/scalar.hpp"

namespace twinfold::ir {

class Builder;

/// The result of an instruction. A value of one lane widens to match the others in an operation.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, Id id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != none; }
  Builder& builder() const { return *builder_; }
  Id id() const { return id_; }
  Type type() const;
  DType dtype() const { return type().dtype; }
  int lanes() const { return type().lanes; }

 private:
  Builder* builder_ = nullptr;
  Id id_ = none;
};

/// A value, or a C++ number that becomes a constant of the other operands' dtype. Integers wrap.
struct Term {
  Term(Value from) : value(from) {}
  template <Element T>
  Term(T from) : number(from) {}

  Value value;
  Scalar number = 0;
};

/// What carries a value out of a branch or round a loop.
class Variable {
 public:
  explicit Variable(Value initial);
  Value get() const;
  void set(Term value) const;

 private:
  Value declaration_;
};

/// Where and how memory is touched. See the memory opcodes.
struct Access {
  Value address;
  int alignment = 1;
  Space space = Space::global;
  Value mask{};
};

class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(int group_size = 1, int resident_groups = 1);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Value constant(DType dtype, Scalar number, int lanes = 1);
  /// The next argument word.
  Value parameter(DType dtype);
  Value group_index();
  Value thread_index();
  /// 0, 1, 2, ... across the lanes.
  Value lane_numbers(DType dtype, int lanes);

  /// Reserves scratch in the group or local space, and gives its address.
  Value scratch(Space space, std::int64_t bytes);
  /// An address with a lane for each lane of the value makes these a gather and a scatter.
  Value load(Type type, const Access& access);
  void store(Value value, const Access& access);
  void raise(Value value, const Access& access);
  void prefetch(Value address);
  void barrier();

  void when(Value condition, const Body& then, const Body& otherwise = {},
            Likelihood likelihood = Likelihood::unknown);
  void loop_while(const std::function<Value()>& condition, const Body& body);
  /// `for (i = begin; i < end; i += step) body(i)`.
  void loop(Term begin, Value end, Term step, const std::function<void(Value)>& body);

  /// Runs the passes and gives up the program.
  Program finish() &&;

  /// For the functions below. Reuses an equal instruction that is in scope, if it has no effects.
  Value emit(const Instruction& instruction);
  Program& program() { return program_; }

 private:
  struct Hash {
    std::size_t operator()(const Instruction& instruction) const;
  };

  void region(const Instruction& opening, const Body& body);

  Program program_;
  std::unordered_map<Instruction, Id, Hash> reusable_;
};

/// `term` as a value of the given type.
Value coerce(Builder& builder, const Term& term, Type type);

// At least one operand of each of these is a Value. See `Opcode` for what they mean.
Value operator+(Term a, Term b);
Value operator-(Term a, Term b);
Value operator*(Term a, Term b);
Value operator/(Term a, Term b);
Value operator%(Term a, Term b);
Value operator&(Term a, Term b);
Value operator|(Term a, Term b);
Value operator^(Term a, Term b);
Value operator<<(Term a, Term b);
Value operator>>(Term a, Term b);
Value operator==(Term a, Term b);
Value operator!=(Term a, Term b);
Value operator<(Term a, Term b);
Value operator<=(Term a, Term b);
Value operator>(Term a, Term b);
Value operator>=(Term a, Term b);
Value operator-(Value a);
/// Every bit flipped; for a bool, "not".
Value operator~(Value a);

Value multiply_high(Term a, Term b);
Value minimum(Term a, Term b);
Value maximum(Term a, Term b);
Value fma(Term a, Term b, Term c);
Value sqrt(Value a);
Value floor(Value a);
Value ceil(Value a);
Value trunc(Value a);
Value rint(Value a);
Value canonical(Value a);
Value absolute(Value a);
Value copysign(Term magnitude, Term sign);
Value leading_zeros(Value a);
/// Of a number that is not 0.
Value trailing_zeros(Value a);
Value byte_swap(Value a);
Value convert(Value a, DType dtype);
Value bitcast(Value a, DType dtype);
Value number_bits(Value a, DType dtype);
Value select(Value condition, Term if_true, Term if_false);
Value lookup(const Table& table, Value index);
Value any_lane(Value condition);
Value exchange(Value a, Value source_thread);

/// `select(condition, rare(), common)`, but `rare` runs only if some lane needs it.
Value select_rarely(Value condition, const std::function<Value()>& rare, Value common);

/// Lane i is lane `source(i)` of `a`.
Value shuffle(Value a, int lanes, const std::function<int(int)>& source);
/// The lanes `first`, `first + step`, ...
Value slice(Value a, int first, int lanes, int step = 1);
Value concatenate(std::span<const Value> parts);
/// The first lane of each part, then the second of each, and so on.
Value interleave(std::span<const Value> parts);
/// Each lane, several times in a row.
Value repeat_each(Value a, int times);
/// A value of one lane, in every lane.
Value broadcast(Value a, int lanes);

}  // namespace twinfold::ir
