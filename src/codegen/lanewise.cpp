// Arithmetic, comparisons and conversions on one piece. No instruction carries a fast-math flag.
#include "codegen/target.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

using ir::Opcode;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// Where the IR leaves a value unspecified, LLVM gives poison, which would spread to all that uses it.
Value* unspecified_if_invalid(Builder& builder, Value* value) { return builder.CreateFreeze(value); }

Value* shift(Builder& builder, llvm::Instruction::BinaryOps operation, Value* a, Value* count) {
  Value* shifted = builder.CreateBinOp(operation, a, count);
  const auto* known = llvm::dyn_cast<llvm::Constant>(count);
  if (known && known->getType()->isVectorTy()) known = known->getSplatValue();
  const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(known);
  const bool is_valid = number && number->getValue().ult(number->getBitWidth());
  return is_valid ? shifted : unspecified_if_invalid(builder, shifted);
}

Value* multiply_high(Builder& builder, Value* a, Value* b) {
  const unsigned bits = a->getType()->getScalarSizeInBits();
  llvm::Type* wide = a->getType()->getWithNewBitWidth(2 * bits);
  Value* wide_a = builder.CreateZExt(a, wide);
  Value* product = builder.CreateMul(wide_a, builder.CreateZExt(b, wide));
  return builder.CreateTrunc(builder.CreateLShr(product, bits), a->getType());
}

/// Processors divide vectors of floats but not of integers. With eight bits to spare, rounding never carries
/// a quotient up to the next whole number.
Value* divide(Builder& builder, bool has_sign, bool wants_remainder, Value* a, Value* b) {
  const unsigned bits = a->getType()->getScalarSizeInBits();
  if (lanes_of(a) == 1 || bits == 64 || llvm::isa<llvm::Constant>(b)) {
    if (wants_remainder) return has_sign ? builder.CreateSRem(a, b) : builder.CreateURem(a, b);
    return has_sign ? builder.CreateSDiv(a, b) : builder.CreateUDiv(a, b);
  }
  llvm::Type* floats = piece_type(builder, bits == 32 ? float64 : float32, lanes_of(a));
  const auto widen = has_sign ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  Value* dividend = builder.CreateCast(widen, a, floats);
  Value* ratio = builder.CreateFDiv(dividend, builder.CreateCast(widen, b, floats));
  Value* quotient =
      has_sign ? builder.CreateFPToSI(ratio, a->getType()) : builder.CreateFPToUI(ratio, a->getType());
  return wants_remainder ? builder.CreateSub(a, builder.CreateMul(quotient, b)) : quotient;
}

/// The minimum or maximum of floats. It may give any NaN, which makes it half as long as LLVM's expansion.
Value* extreme(Builder& builder, bool is_minimum, Value* a, Value* b) {
  // One instruction on x86. It gives y if the two are equal or either is NaN.
  const auto choose = [&](Value* x, Value* y) {
    return builder.CreateSelect(is_minimum ? builder.CreateFCmpOLT(x, y) : builder.CreateFCmpOGT(x, y), x, y);
  };
  if (llvm::isa<llvm::Constant>(b)) std::swap(a, b);
  if (const auto* bound = llvm::dyn_cast<llvm::Constant>(a); bound && bound->isFiniteNonZeroFP())
    return choose(a, b);

  // The two orders differ only for a NaN, which survives an "or", and for zeros of opposite signs.
  llvm::Type* integers = integers_like(a->getType());
  Value* one = builder.CreateBitCast(choose(a, b), integers);
  Value* other = builder.CreateBitCast(choose(b, a), integers);
  Value* bits = builder.CreateOr(one, other);
  if (!is_minimum) {
    const llvm::APInt sign = llvm::APInt::getSignMask(integers->getScalarSizeInBits());
    bits = builder.CreateXor(bits, builder.CreateAnd(builder.CreateXor(one, other), sign));
  }
  return builder.CreateBitCast(bits, a->getType());
}

Value* convert(Builder& builder, Value* a, DType from, DType to) {
  llvm::Type* type = piece_type(builder, to, lanes_of(a));
  llvm::Type* halves = type->getWithNewType(builder.getHalfTy());
  if (from == float16) return builder.CreateFPExt(builder.CreateBitCast(a, halves), type);
  if (to == float16) return builder.CreateBitCast(builder.CreateFPTrunc(a, halves), type);
  if (is_floating(from) && is_floating(to)) return builder.CreateFPCast(a, type);
  if (is_floating(from))
    return unspecified_if_invalid(
        builder, is_signed(to) ? builder.CreateFPToSI(a, type) : builder.CreateFPToUI(a, type));
  if (is_floating(to)) return is_signed(from) ? builder.CreateSIToFP(a, type) : builder.CreateUIToFP(a, type);
  return builder.CreateIntCast(a, type, is_signed(from));
}

Value* on_floats(Builder& builder, Opcode opcode, bool has_minimum, llvm::ArrayRef<Value*> operands) {
  Value *a = operands.front(), *b = operands.back();
  const auto call = [&](intrinsic::ID name) {
    return builder.CreateIntrinsic(name, {a->getType()}, operands);
  };
  switch (opcode) {
    case Opcode::add:
      return builder.CreateFAdd(a, b);
    case Opcode::subtract:
      return builder.CreateFSub(a, b);
    case Opcode::multiply:
      return builder.CreateFMul(a, b);
    case Opcode::divide:
      return builder.CreateFDiv(a, b);
    case Opcode::minimum:
      return has_minimum ? call(intrinsic::minimum) : extreme(builder, true, a, b);
    case Opcode::maximum:
      return has_minimum ? call(intrinsic::maximum) : extreme(builder, false, a, b);
    case Opcode::sqrt:
      return call(intrinsic::sqrt);
    case Opcode::fma:
      return call(intrinsic::fma);
    case Opcode::floor:
      return call(intrinsic::floor);
    case Opcode::ceil:
      return call(intrinsic::ceil);
    case Opcode::trunc:
      return call(intrinsic::trunc);
    case Opcode::rint:
      return call(intrinsic::roundeven);
    case Opcode::canonical:
      return a;
    case Opcode::negate:
      return builder.CreateFNeg(a);
    case Opcode::absolute:
      return call(intrinsic::fabs);
    case Opcode::copysign:
      return call(intrinsic::copysign);
    case Opcode::equal:
      return builder.CreateFCmpOEQ(a, b);
    case Opcode::not_equal:
      return builder.CreateFCmpUNE(a, b);
    case Opcode::less:
      return builder.CreateFCmpOLT(a, b);
    case Opcode::less_equal:
      return builder.CreateFCmpOLE(a, b);
    default:
      fail<InternalError>("internal error: opcode {} does not take floats", static_cast<int>(opcode));
  }
}

Value* on_integers(Builder& builder, Opcode opcode, bool has_sign, llvm::ArrayRef<Value*> operands) {
  Value *a = operands.front(), *b = operands.back();
  switch (opcode) {
    case Opcode::add:
      return builder.CreateAdd(a, b);
    case Opcode::subtract:
      return builder.CreateSub(a, b);
    case Opcode::multiply:
      return builder.CreateMul(a, b);
    case Opcode::multiply_high:
      return multiply_high(builder, a, b);
    case Opcode::divide:
    case Opcode::remainder:
      return divide(builder, has_sign, opcode == Opcode::remainder, a, b);
    case Opcode::minimum:
      return builder.CreateBinaryIntrinsic(has_sign ? intrinsic::smin : intrinsic::umin, a, b);
    case Opcode::maximum:
      return builder.CreateBinaryIntrinsic(has_sign ? intrinsic::smax : intrinsic::umax, a, b);
    case Opcode::bit_and:
      return builder.CreateAnd(a, b);
    case Opcode::bit_or:
      return builder.CreateOr(a, b);
    case Opcode::bit_xor:
      return builder.CreateXor(a, b);
    case Opcode::shift_left:
      return shift(builder, llvm::Instruction::Shl, a, b);
    case Opcode::shift_right:
      return shift(builder, has_sign ? llvm::Instruction::AShr : llvm::Instruction::LShr, a, b);
    case Opcode::leading_zeros:
      return builder.CreateIntrinsic(intrinsic::ctlz, {a->getType()}, {a, builder.getFalse()});
    case Opcode::byte_swap:
      return builder.CreateUnaryIntrinsic(intrinsic::bswap, a);
    case Opcode::equal:
      return builder.CreateICmpEQ(a, b);
    case Opcode::not_equal:
      return builder.CreateICmpNE(a, b);
    case Opcode::less:
      return has_sign ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    case Opcode::less_equal:
      return has_sign ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    default:
      fail<InternalError>("internal error: opcode {} does not take integers", static_cast<int>(opcode));
  }
}

}  // namespace

Value* lower_lanewise(Builder& builder, Target& target, Opcode opcode, DType from, DType to,
                      llvm::ArrayRef<Value*> operands) {
  Value* a = operands[0];
  switch (opcode) {
    case Opcode::select:
      return builder.CreateSelect(a, operands[1], operands[2]);
    case Opcode::convert:
      return convert(builder, a, from, to);
    case Opcode::bitcast:
      if (a->getType()->isFPOrFPVectorTy()) return target.bits_of(a);
      [[fallthrough]];
    case Opcode::number_bits:
      return builder.CreateBitCast(a, piece_type(builder, to, lanes_of(a)));
    default:
      return is_floating(from) ? on_floats(builder, opcode, target.has_minimum(from), operands)
                               : on_integers(builder, opcode, is_signed(from), operands);
  }
}

}  // namespace twinfold::codegen
