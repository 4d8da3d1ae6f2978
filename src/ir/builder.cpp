#include "ir/builder.hpp"

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "ir/passes.hpp"

namespace twinfold::ir {
namespace {

bool is_valid(const Access& access, int lanes) {
  const auto fits = [&](Value value, DType dtype) {
    return value.dtype() == dtype && (value.lanes() == 1 || value.lanes() == lanes);
  };
  return fits(access.address, int64) && (!access.mask || fits(access.mask, bool_));
}

Instruction touch(Opcode opcode, Type type, const Access& access, Value stored = {}) {
  expect(type.dtype != bool_ && is_valid(access, type.lanes), "a well-typed access");
  return {.opcode = opcode,
          .space = access.space,
          .type = type,
          .operands = {access.address.id(), stored.id(), access.mask.id()},
          .immediate = static_cast<std::uint64_t>(access.alignment)};
}

}  // namespace

Type Value::type() const { return builder_->program().instructions[static_cast<std::size_t>(id_)].type; }

Variable::Variable(Value initial)
    : declaration_(initial.builder().emit(
          {.opcode = Opcode::variable, .type = initial.type(), .operands = {initial.id(), none, none}})) {}

Value Variable::get() const {
  return declaration_.builder().emit(
      {.opcode = Opcode::read, .type = declaration_.type(), .operands = {declaration_.id(), none, none}});
}

void Variable::set(Term value) const {
  Builder& builder = declaration_.builder();
  const Type type = declaration_.type();
  const Value written = coerce(builder, value, type);
  builder.emit({.opcode = Opcode::write, .type = type, .operands = {declaration_.id(), written.id(), none}});
}

Builder::Builder(int group_size, int resident_groups) {
  program_.group_size = group_size;
  program_.resident_groups = resident_groups;
}

std::size_t Builder::Hash::operator()(const Instruction& instruction) const {
  std::uint64_t hash = instruction.immediate * 256 + static_cast<std::uint64_t>(instruction.opcode);
  for (const Id operand : instruction.operands) hash = hash * 1000003 + static_cast<std::uint64_t>(operand);
  return hash + (instruction.immediate >> 32);
}

Value Builder::emit(const Instruction& instruction) {
  const auto id = static_cast<Id>(program_.instructions.size());
  if (is_pure(instruction.opcode)) {
    const auto [entry, is_new] = reusable_.try_emplace(instruction, id);
    if (!is_new) return {*this, entry->second};
  }
  program_.instructions.push_back(instruction);
  return {*this, id};
}

Value Builder::constant(DType dtype, Scalar number, int lanes) {
  const std::uint64_t bits = Scalar::from_bits(number.dtype(), number.bits()).cast(dtype).bits();
  return emit({.opcode = Opcode::constant, .type = {dtype, lanes}, .immediate = bits});
}

Value Builder::parameter(DType dtype) {
  expect(program_.parameters < max_parameters, "fewer arguments");
  const auto word = static_cast<std::uint64_t>(program_.parameters++);
  return emit({.opcode = Opcode::parameter, .type = {dtype}, .immediate = word});
}

Value Builder::group_index() { return emit({.opcode = Opcode::group_index, .type = {int64}}); }

Value Builder::thread_index() {
  return program_.group_size == 1 ? constant(int32, 0)
                                  : emit({.opcode = Opcode::thread_index, .type = {int32}});
}

Value Builder::lane_numbers(DType dtype, int lanes) {
  return lanes == 1 ? constant(dtype, 0) : emit({.opcode = Opcode::lane_numbers, .type = {dtype, lanes}});
}

Value Builder::scratch(Space space, std::int64_t bytes) {
  expect(space == Space::group || space == Space::local, "a scratch space");
  std::int64_t& used = space == Space::group ? program_.group_scratch_bytes : program_.local_scratch_bytes;
  const std::int64_t address = used;
  used += round_up(bytes, scratch_alignment);
  return constant(int64, address);
}

Value Builder::load(Type type, const Access& access) {
  return emit(touch(access.address.lanes() > 1 ? Opcode::gather : Opcode::load, type, access));
}

void Builder::store(Value value, const Access& access) {
  emit(touch(access.address.lanes() > 1 ? Opcode::scatter : Opcode::store, value.type(), access, value));
}

void Builder::raise(Value value, const Access& access) {
  expect(value.type() == Type{int32} && access.space == Space::global, "one int32 in global memory");
  emit(touch(Opcode::raise, value.type(), access, value));
}

void Builder::prefetch(Value address) {
  emit({.opcode = Opcode::prefetch, .operands = {address.id(), none, none}});
}

void Builder::barrier() { emit({.opcode = Opcode::barrier}); }

void Builder::region(const Instruction& opening, const Body& body) {
  const auto first = static_cast<std::size_t>(emit(opening).id());
  body();
  for (std::size_t i = first; i < program_.instructions.size(); ++i)
    reusable_.erase(program_.instructions[i]);
}

void Builder::when(Value condition, const Body& then, const Body& otherwise, Likelihood likelihood) {
  expect(condition.type() == Type{bool_}, "one bool as a condition");
  region({.opcode = Opcode::begin_if,
          .operands = {condition.id(), none, none},
          .immediate = static_cast<std::uint64_t>(likelihood)},
         then);
  if (otherwise) region({.opcode = Opcode::begin_else}, otherwise);
  emit({.opcode = Opcode::end_if});
}

void Builder::loop_while(const std::function<Value()>& condition, const Body& body) {
  region({.opcode = Opcode::begin_loop}, [&] {
    const Value goes_on = condition();
    expect(goes_on.type() == Type{bool_}, "one bool as a condition");
    emit({.opcode = Opcode::break_unless, .operands = {goes_on.id(), none, none}});
    body();
  });
  emit({.opcode = Opcode::end_loop});
}

void Builder::loop(Term begin, Value end, Term step, const std::function<void(Value)>& body) {
  const Variable counter(coerce(*this, begin, end.type()));
  Value current;
  loop_while(
      [&] {
        current = counter.get();
        return current < end;
      },
      [&] {
        body(current);
        counter.set(current + step);
      });
}

Program Builder::finish() && {
  remove_dead_code(program_);
  pin_nan_bits(program_);
  return std::move(program_);
}

}  // namespace twinfold::ir
