// The few things that host code and PTX do differently, and the lowering that they share.
#pragma once

#include "codegen/pieces.hpp"
#include "ir/program.hpp"

namespace twinfold::codegen {

/// A load, store, gather or scatter, with its operands lowered.
struct Access {
  ir::Type type;
  ir::Space space;
  llvm::Align alignment;
  /// One lane, or one for each of the type's.
  Pieces address;
  /// Likewise, or empty.
  Pieces mask;
};

/// Creating one opens the kernel's function, and leaves the builder inside it.
class Target {
 public:
  virtual ~Target() = default;

  /// How many lanes a register holds.
  virtual int piece_lanes(DType dtype) const = 0;
  /// Whether one instruction does LLVM's `minimum` or `maximum` of such floats.
  virtual bool has_minimum(DType dtype) const = 0;

  /// A pointer to the argument words.
  virtual llvm::Value* arguments() = 0;
  virtual llvm::Value* group_index() = 0;
  virtual llvm::Value* thread_index() = 0;

  /// A float as an integer, such that integer work on it can never change the bits of a NaN.
  virtual llvm::Value* bits_of(llvm::Value* piece) = 0;
  virtual llvm::Value* lookup(const ir::Table& table, llvm::Value* index) = 0;
  virtual llvm::Value* exchange(llvm::Value* piece, llvm::Value* source_thread) = 0;

  virtual Pieces load(const Access& access) = 0;
  virtual void store(const Access& access, const Pieces& value) = 0;
  virtual void raise(const Access& access, llvm::Value* value) = 0;
  virtual void prefetch(llvm::Value* address) = 0;
  virtual void barrier() = 0;
  /// Called just before the kernel returns.
  virtual void finish() = 0;
};

/// Writes the body of the function that `target` has opened.
void lower(const ir::Program& program, Builder& builder, Target& target);

/// One piece of an instruction whose lanes are independent.
llvm::Value* lower_lanewise(Builder& builder, Target& target, ir::Opcode opcode, DType from, DType to,
                            llvm::ArrayRef<llvm::Value*> operands);

}  // namespace twinfold::codegen
