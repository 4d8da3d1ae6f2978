#include "codegen/pieces.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

namespace twinfold::codegen {
namespace {

struct Lane {
  llvm::Value* piece;
  int index;
};

using Mask = llvm::SmallVector<int, 64>;

std::vector<Lane> list_lanes(const Pieces& pieces) {
  std::vector<Lane> lanes;
  for (llvm::Value* piece : pieces) {
    // Broadcasting a bool afresh is much cheaper than rearranging a mask.
    llvm::Value* repeated = piece->getType()->isIntOrIntVectorTy(1) ? llvm::getSplatValue(piece) : nullptr;
    for (int index = 0; index < lanes_of(piece); ++index)
      lanes.push_back(repeated ? Lane{repeated, 0} : Lane{piece, index});
  }
  return lanes;
}

/// The two operands of LLVM's shuffle must have one type.
llvm::Value* pad(Builder& builder, llvm::Value* piece, int lanes) {
  const int present = lanes_of(piece);
  if (present == 1) return builder.CreateVectorSplat(lanes, piece);
  if (present == lanes) return piece;
  return builder.CreateShuffleVector(piece, llvm::createSequentialMask(0, present, lanes - present));
}

/// A vector with those of the wanted lanes that lie in `sources`; the rest are left undefined.
llvm::Value* collect(Builder& builder, llvm::ArrayRef<Lane> wanted, llvm::ArrayRef<llvm::Value*> sources) {
  const auto lanes = static_cast<int>(wanted.size());
  Mask mask(lanes, llvm::PoisonMaskElem);
  if (sources.size() > 2) {
    const auto low = sources.take_front(llvm::PowerOf2Ceil(sources.size()) / 2),
               high = sources.drop_front(low.size());
    for (int i = 0; i < lanes; ++i) {
      if (llvm::is_contained(low, wanted[i].piece)) mask[i] = i;
      if (llvm::is_contained(high, wanted[i].piece)) mask[i] = lanes + i;
    }
    llvm::Value* from_low = collect(builder, wanted, low);
    return builder.CreateShuffleVector(from_low, collect(builder, wanted, high), mask);
  }
  const int width = std::max({2, lanes_of(sources.front()), lanes_of(sources.back())});
  for (int i = 0; i < lanes; ++i) {
    if (wanted[i].piece == sources.back()) mask[i] = width + wanted[i].index;
    if (wanted[i].piece == sources.front()) mask[i] = wanted[i].index;
  }
  llvm::Value* first = pad(builder, sources.front(), width);
  if (sources.size() == 2)
    return builder.CreateShuffleVector(first, pad(builder, sources.back(), width), mask);
  return llvm::ShuffleVectorInst::isIdentityMask(mask, width) ? first
                                                              : builder.CreateShuffleVector(first, mask);
}

llvm::Value* assemble(Builder& builder, llvm::ArrayRef<Lane> wanted) {
  Pieces sources;
  for (const Lane& lane : wanted)
    if (!llvm::is_contained(sources, lane.piece)) sources.push_back(lane.piece);
  if (sources.size() == 1 && lanes_of(sources[0]) == 1)
    return wanted.size() == 1 ? sources[0] : builder.CreateVectorSplat(wanted.size(), sources[0]);
  if (wanted.size() == 1) return builder.CreateExtractElement(wanted[0].piece, wanted[0].index);
  if (llvm::any_of(sources, [](const llvm::Value* piece) { return lanes_of(piece) > 1; }))
    return collect(builder, wanted, sources);
  llvm::Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(sources[0]->getType(), wanted.size()));
  for (const auto& [index, lane] : llvm::enumerate(wanted))
    vector = builder.CreateInsertElement(vector, lane.piece, index);
  return vector;
}

/// Whether the pattern takes every n-th lane, for an even n above 2.
bool has_long_even_step(llvm::ArrayRef<int> pattern) {
  if (pattern.size() < 2) return false;
  const int step = pattern[1] - pattern[0];
  return step > 2 && step % 2 == 0 &&
         std::ranges::adjacent_find(pattern, [&](int a, int b) { return b - a != step; }) == pattern.end();
}

}  // namespace

llvm::Type* piece_type(Builder& builder, DType dtype, int lanes) {
  llvm::Type* element = dtype == float64   ? builder.getDoubleTy()
                        : dtype == float32 ? builder.getFloatTy()
                                           : builder.getIntNTy(dtype == bool_ ? 1 : 8 * itemsize(dtype));
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::Type* integers_like(llvm::Type* type) {
  return type->getWithNewType(llvm::IntegerType::get(type->getContext(), type->getScalarSizeInBits()));
}

int lanes_of(const llvm::Value* piece) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(piece->getType());
  return vector ? static_cast<int>(vector->getNumElements()) : 1;
}

int lanes_of(const Pieces& pieces) {
  int lanes = 0;
  for (const llvm::Value* piece : pieces) lanes += lanes_of(piece);
  return lanes;
}

llvm::Constant* constant_piece(Builder& builder, DType dtype, llvm::ArrayRef<std::uint64_t> bits) {
  llvm::Type* type = piece_type(builder, dtype);
  if (bits.size() > 1 && llvm::all_equal(bits))
    return llvm::ConstantVector::getSplat(llvm::ElementCount::getFixed(bits.size()),
                                          constant_piece(builder, dtype, bits[0]));
  llvm::SmallVector<llvm::Constant*, 64> lanes;
  for (const std::uint64_t word : bits) {
    const llvm::APInt narrowed = llvm::APInt(64, word).trunc(type->getScalarSizeInBits());
    lanes.push_back(llvm::ConstantExpr::getBitCast(builder.getInt(narrowed), type));
  }
  return lanes.size() == 1 ? lanes[0] : llvm::ConstantVector::get(lanes);
}

Pieces shuffle(Builder& builder, const Pieces& source, llvm::ArrayRef<int> pattern, int width) {
  if (width > 1 && source.size() > 2 && has_long_even_step(pattern)) {
    // Halving the step lets the fields of a record share their work: n log n permutes for n fields, not n².
    const int parity = pattern[0] % 2;
    const Pieces half =
        shuffle(builder, source, llvm::createStrideMask(parity, 2, pattern.back() / 2 + 1), width);
    Mask within_half;
    for (const int lane : pattern) within_half.push_back(lane / 2);
    return shuffle(builder, half, within_half, width);
  }
  const std::vector<Lane> lanes = list_lanes(source);
  Pieces result;
  for (std::size_t first = 0; first < pattern.size(); first += width) {
    llvm::SmallVector<Lane, 64> wanted;
    for (const int lane : pattern.drop_front(first).take_front(width)) wanted.push_back(lanes[lane]);
    result.push_back(assemble(builder, wanted));
  }
  return result;
}

Pieces regroup(Builder& builder, const Pieces& source, int width) {
  const auto is_full = [&](const llvm::Value* piece) { return lanes_of(piece) == width; };
  if (llvm::all_of(llvm::drop_end(source), is_full) && lanes_of(source.back()) <= width) return source;
  return shuffle(builder, source, llvm::createSequentialMask(0, lanes_of(source), 0), width);
}

llvm::Value* resize(Builder& builder, llvm::Value* piece, int lanes) {
  Mask pattern;
  for (int lane = 0; lane < lanes; ++lane) pattern.push_back(lane % lanes_of(piece));
  return shuffle(builder, {piece}, pattern, lanes)[0];
}

}  // namespace twinfold::codegen
