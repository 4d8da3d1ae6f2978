// An LLVM module's life, from empty to machine code. Each has its own context, so threads share nothing.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include <span>
#include <string>

#include "codegen/pieces.hpp"
#include "ir/program.hpp"

namespace llvm {
class Target;
}

namespace twinfold::codegen {

/// LLVM's names for what code is generated for.
struct Processor {
  llvm::Triple triple;
  std::string name;
  std::string features;
};

/// Starts LLVM on first use.
const llvm::Target& find_target(const llvm::Triple& triple);

/// An object file of what `write` puts in the module, or PTX. A failure inside LLVM is an InternalError.
/// `skipped` names passes of the back end that only optimise, and would not repay their time.
std::string compile_module(const Processor& processor,
                           llvm::function_ref<void(llvm::Module&, Builder&)> write,
                           std::span<const std::string_view> skipped = {});

/// Adds a function that returns nothing, and puts the builder inside it.
llvm::Function* open_function(llvm::Module& module, Builder& builder, llvm::StringRef name,
                              llvm::ArrayRef<llvm::Type*> parameters);

/// A target's own intrinsics are called by name, which spares us their enormous headers.
llvm::CallInst* call_intrinsic(Builder& builder, llvm::StringRef name, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments = {});

/// The address of each indexed entry, in a copy of the table that the module holds once.
llvm::Value* table_entries(Builder& builder, const ir::Table& table, llvm::Value* index,
                           unsigned address_space = 0);

}  // namespace twinfold::codegen
