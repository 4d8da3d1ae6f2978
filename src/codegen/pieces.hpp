// An IR vector as a list of LLVM values, each no wider than one of the target's registers.
//
// LLVM can split wide vectors itself, but it takes their shuffles apart lane by lane and widens their bools
// to bytes between blocks.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "twinfold/dtype.hpp"

namespace twinfold::codegen {

using Builder = llvm::IRBuilder<>;

/// Consecutive runs of lanes. A piece of one lane is a scalar.
using Pieces = llvm::SmallVector<llvm::Value*, 4>;

/// Float16 is held as a 16-bit integer, so that no move can change its bits.
llvm::Type* piece_type(Builder& builder, DType dtype, int lanes = 1);
/// Integers of the size and lanes of `type`.
llvm::Type* integers_like(llvm::Type* type);
int lanes_of(const llvm::Value* piece);
int lanes_of(const Pieces& pieces);

llvm::Constant* constant_piece(Builder& builder, DType dtype, llvm::ArrayRef<std::uint64_t> bits);

/// Lane i of the result is lane `pattern[i]` of `source`. Each piece but the last has `width` lanes.
Pieces shuffle(Builder& builder, const Pieces& source, llvm::ArrayRef<int> pattern, int width);
/// The same lanes, in pieces of `width`.
Pieces regroup(Builder& builder, const Pieces& source, int width);
/// The first lanes of a piece, repeated if there are too few.
llvm::Value* resize(Builder& builder, llvm::Value* piece, int lanes);

}  // namespace twinfold::codegen
