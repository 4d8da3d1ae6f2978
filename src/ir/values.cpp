// The operators and functions on values that builder.hpp declares.
#include <algorithm>

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "core/find_or_add.hpp"
#include "ir/builder.hpp"

namespace twinfold::ir {
namespace {

using Accepts = bool (*)(DType);

bool is_real(DType dtype) { return dtype == float32 || dtype == float64; }
bool is_number(DType dtype) { return is_real(dtype) || is_integer(dtype); }
bool is_bitwise(DType dtype) { return !is_floating(dtype); }
bool is_comparable(DType dtype) { return dtype != float16; }

const Instruction& definition(Value value) {
  return value.builder().program().instructions[static_cast<std::size_t>(value.id())];
}

bool is_constant(Value value, std::uint64_t bits) {
  return definition(value).opcode == Opcode::constant && definition(value).immediate == bits;
}

Value widest(std::initializer_list<Term> terms) {
  Value result;
  for (const Term& term : terms)
    if (term.value && (!result || term.value.lanes() > result.lanes())) result = term.value;
  expect(static_cast<bool>(result), "a value among the operands");
  return result;
}

/// Index arithmetic is written for the general case, and this keeps the special ones short.
Value simplify_integers(Opcode opcode, Value a, Value b) {
  switch (opcode) {
    case Opcode::add:
    case Opcode::bit_or:
      return is_constant(a, 0) ? b : is_constant(b, 0) ? a : Value{};
    case Opcode::multiply:
      if (is_constant(a, 0) || is_constant(b, 1)) return a;
      return is_constant(b, 0) || is_constant(a, 1) ? b : Value{};
    case Opcode::subtract:
    case Opcode::shift_left:
    case Opcode::shift_right:
      return is_constant(b, 0) ? a : Value{};
    default:
      return {};
  }
}

Value lanewise(Opcode opcode, Accepts accepts, std::initializer_list<Term> terms) {
  const Value model = widest(terms);
  Builder& builder = model.builder();
  expect(accepts(model.dtype()), "operands of a dtype that the instruction takes");
  std::array<Value, 3> values;
  std::ranges::transform(terms, values.begin(),
                         [&](const Term& term) { return coerce(builder, term, model.type()); });
  if (is_integer(model.dtype()))
    if (const Value simpler = simplify_integers(opcode, values[0], values[1])) return simpler;
  const bool compares = opcode >= Opcode::equal && opcode <= Opcode::less_equal;
  return builder.emit({.opcode = opcode,
                       .type = {compares ? bool_ : model.dtype(), model.lanes()},
                       .operands = {values[0].id(), values[1].id(), values[2].id()}});
}

Value retype(Opcode opcode, Value a, DType dtype) {
  if (a.dtype() == dtype) return a;
  return a.builder().emit({.opcode = opcode, .type = {dtype, a.lanes()}, .operands = {a.id(), none, none}});
}

Value shuffle(Value a, Value b, int lanes, const std::function<int(int)>& source) {
  const int available = a.lanes() + (b ? b.lanes() : 0);
  std::vector<int> pattern;
  bool is_identity = lanes == a.lanes();
  for (int lane = 0; lane < lanes; ++lane) {
    pattern.push_back(source(lane));
    expect(pattern.back() >= 0 && pattern.back() < available, "a lane that exists");
    is_identity = is_identity && pattern.back() == lane;
  }
  if (is_identity) return a;
  Instruction instruction = definition(a);
  if (b || instruction.opcode != Opcode::constant)
    instruction = {
        .opcode = Opcode::shuffle,
        .operands = {a.id(), b.id(), none},
        .immediate = static_cast<std::uint64_t>(find_or_add(a.builder().program().patterns, pattern))};
  instruction.type = {a.dtype(), lanes};
  return a.builder().emit(instruction);
}

}  // namespace

Value coerce(Builder& builder, const Term& term, Type type) {
  if (!term.value) return builder.constant(type.dtype, term.number, type.lanes);
  expect(term.value.dtype() == type.dtype, "operands of one dtype");
  return broadcast(term.value, type.lanes);
}

Value operator+(Term a, Term b) { return lanewise(Opcode::add, is_number, {a, b}); }
Value operator-(Term a, Term b) { return lanewise(Opcode::subtract, is_number, {a, b}); }
Value operator*(Term a, Term b) { return lanewise(Opcode::multiply, is_number, {a, b}); }
Value operator/(Term a, Term b) { return lanewise(Opcode::divide, is_number, {a, b}); }
Value operator%(Term a, Term b) { return lanewise(Opcode::remainder, is_integer, {a, b}); }
Value operator&(Term a, Term b) { return lanewise(Opcode::bit_and, is_bitwise, {a, b}); }
Value operator|(Term a, Term b) { return lanewise(Opcode::bit_or, is_bitwise, {a, b}); }
Value operator^(Term a, Term b) { return lanewise(Opcode::bit_xor, is_bitwise, {a, b}); }
Value operator<<(Term a, Term b) { return lanewise(Opcode::shift_left, is_integer, {a, b}); }
Value operator>>(Term a, Term b) { return lanewise(Opcode::shift_right, is_integer, {a, b}); }
Value operator==(Term a, Term b) { return lanewise(Opcode::equal, is_comparable, {a, b}); }
Value operator!=(Term a, Term b) { return lanewise(Opcode::not_equal, is_comparable, {a, b}); }
Value operator<(Term a, Term b) { return lanewise(Opcode::less, is_number, {a, b}); }
Value operator<=(Term a, Term b) { return lanewise(Opcode::less_equal, is_number, {a, b}); }
Value operator>(Term a, Term b) { return b < a; }
Value operator>=(Term a, Term b) { return b <= a; }
Value operator-(Value a) { return is_integer(a.dtype()) ? 0 - a : lanewise(Opcode::negate, is_real, {a}); }
Value operator~(Value a) { return a ^ all_bits(a.dtype()); }

Value multiply_high(Term a, Term b) { return lanewise(Opcode::multiply_high, is_unsigned, {a, b}); }
Value minimum(Term a, Term b) { return lanewise(Opcode::minimum, is_number, {a, b}); }
Value maximum(Term a, Term b) { return lanewise(Opcode::maximum, is_number, {a, b}); }
Value fma(Term a, Term b, Term c) { return lanewise(Opcode::fma, is_real, {a, b, c}); }
Value sqrt(Value a) { return lanewise(Opcode::sqrt, is_real, {a}); }
Value floor(Value a) { return lanewise(Opcode::floor, is_real, {a}); }
Value ceil(Value a) { return lanewise(Opcode::ceil, is_real, {a}); }
Value trunc(Value a) { return lanewise(Opcode::trunc, is_real, {a}); }
Value rint(Value a) { return lanewise(Opcode::rint, is_real, {a}); }
Value canonical(Value a) { return lanewise(Opcode::canonical, is_real, {a}); }
Value absolute(Value a) { return lanewise(Opcode::absolute, is_real, {a}); }
Value copysign(Term magnitude, Term sign) { return lanewise(Opcode::copysign, is_real, {magnitude, sign}); }
Value leading_zeros(Value a) { return lanewise(Opcode::leading_zeros, is_integer, {a}); }
Value trailing_zeros(Value a) { return 8 * itemsize(a.dtype()) - 1 - leading_zeros(a & (0 - a)); }
Value byte_swap(Value a) {
  return itemsize(a.dtype()) == 1 ? a : lanewise(Opcode::byte_swap, is_integer, {a});
}

Value convert(Value a, DType dtype) {
  const auto takes = [](DType one, DType other) { return one != float16 || other == float32; };
  expect(a.dtype() == dtype || (dtype != bool_ && takes(a.dtype(), dtype) && takes(dtype, a.dtype())),
         "a conversion that is a primitive");
  return retype(Opcode::convert, a, dtype);
}

Value bitcast(Value a, DType dtype) {
  expect(itemsize(a.dtype()) == itemsize(dtype) && a.dtype() != bool_ && dtype != bool_,
         "dtypes of one size");
  return retype(Opcode::bitcast, a, dtype);
}

Value number_bits(Value a, DType dtype) {
  expect(is_real(a.dtype()) && is_integer(dtype) && itemsize(a.dtype()) == itemsize(dtype),
         "a float and an integer of its size");
  return retype(Opcode::number_bits, a, dtype);
}

Value select(Value condition, Term if_true, Term if_false) {
  Builder& builder = condition.builder();
  const Type type{widest({if_true, if_false}).dtype(), widest({condition, if_true, if_false}).lanes()};
  const std::array operands{coerce(builder, condition, {bool_, type.lanes}).id(),
                            coerce(builder, if_true, type).id(), coerce(builder, if_false, type).id()};
  return builder.emit({.opcode = Opcode::select, .type = type, .operands = operands});
}

Value lookup(const Table& table, Value index) {
  expect(index.dtype() == int32, "an int32 index");
  return index.builder().emit(
      {.opcode = Opcode::lookup,
       .type = {table.dtype, index.lanes()},
       .operands = {index.id(), none, none},
       .immediate = static_cast<std::uint64_t>(find_or_add(index.builder().program().tables, table))});
}

Value any_lane(Value condition) {
  expect(condition.dtype() == bool_, "bools");
  if (condition.lanes() == 1) return condition;
  return condition.builder().emit(
      {.opcode = Opcode::any_lane, .type = {bool_}, .operands = {condition.id(), none, none}});
}

Value exchange(Value a, Value source_thread) {
  expect(source_thread.type() == Type{int32}, "one int32 as the source");
  return a.builder().emit(
      {.opcode = Opcode::exchange, .type = a.type(), .operands = {a.id(), source_thread.id(), none}});
}

Value select_rarely(Value condition, const std::function<Value()>& rare, Value common) {
  const Variable result(broadcast(common, std::max(common.lanes(), condition.lanes())));
  condition.builder().when(
      any_lane(condition), [&] { result.set(select(condition, rare(), common)); }, {}, Likelihood::rare);
  return result.get();
}

Value shuffle(Value a, int lanes, const std::function<int(int)>& source) {
  return shuffle(a, {}, lanes, source);
}

Value slice(Value a, int first, int lanes, int step) {
  return shuffle(a, lanes, [&](int lane) { return first + lane * step; });
}

Value concatenate(std::span<const Value> parts) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = std::bit_ceil(parts.size()) / 2;
  const Value low = concatenate(parts.first(half)), high = concatenate(parts.subspan(half));
  expect(low.dtype() == high.dtype(), "parts of one dtype");
  return shuffle(low, high, low.lanes() + high.lanes(), std::identity{});
}

Value interleave(std::span<const Value> parts) {
  const int count = static_cast<int>(parts.size()), lanes = parts[0].lanes();
  return shuffle(concatenate(parts), count * lanes,
                 [&](int lane) { return lane % count * lanes + lane / count; });
}

Value repeat_each(Value a, int times) {
  return shuffle(a, a.lanes() * times, [&](int lane) { return lane / times; });
}

Value broadcast(Value a, int lanes) {
  if (a.lanes() == lanes) return a;
  expect(a.lanes() == 1, "one lane, or as many as the other operands");
  return slice(a, 0, lanes, 0);
}

}  // namespace twinfold::ir
