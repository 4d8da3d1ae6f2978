// Loads and stores on this machine's processor, with what its instructions cannot mask done by other means.
#pragma once

#include <map>

#include "codegen/target.hpp"

namespace twinfold::codegen {

class HostMemory {
 public:
  /// The share of an access that falls to one piece.
  struct Part {
    /// A vector of them for a gather or a scatter.
    llvm::Value* pointer;
    llvm::Align alignment;
    llvm::Value* mask;

    bool is_scattered() const { return pointer->getType()->isVectorTy(); }
  };

  HostMemory(Builder& builder, llvm::Value* scratch, std::int64_t group_scratch_bytes, int vector_bytes,
             bool is_x86)
      : builder_(builder),
        scratch_(scratch),
        group_scratch_bytes_(group_scratch_bytes),
        vector_bytes_(vector_bytes),
        is_x86_(is_x86) {}

  Pieces load(const Access& access);
  void store(const Access& access, const Pieces& value);
  bool has_streamed() const { return has_streamed_; }

  /// A scalar must have no mask.
  static llvm::Value* read(Builder& builder, llvm::Type* type, const Part& part);

 private:
  using Body = llvm::function_ref<Pieces()>;
  enum class Purpose : std::uint8_t { values, addresses, zero, discard };

  llvm::Value* pointer(ir::Space space, llvm::Value* address);
  int access_lanes(const Access& access) const;
  std::vector<Part> split(const Access& access);
  /// These take the processor's own instructions, and ignore a mask of one lane.
  Pieces read(const Access& access);
  void write(const Access& access, const Pieces& value);
  void write(llvm::Value* piece, const Part& part, bool is_streaming);

  bool needs_loop(const Access& access) const;
  Pieces read_by_loop(const Access& access, const Pieces& words);
  /// Moves the lanes whose bits are set in `words` between an access's memory and a dense copy.
  void copy_lanes(const Access& access, const Pieces& words, const Access& dense, bool is_load);
  Pieces words_of(const Pieces& mask);
  void for_set_bits(llvm::Value* word, llvm::function_ref<void(llvm::Value*)> body);

  Pieces zeros(const Access& access);
  /// Room in the function's frame. Its uses for one purpose never overlap, so they share it.
  llvm::AllocaInst* in_frame(int bytes, Purpose purpose);
  Access in_frame(ir::Type type, Purpose purpose);
  llvm::BasicBlock* new_block();
  /// Without a condition, just `then`.
  Pieces either(llvm::Value* condition, Body then, Body otherwise);
  void only_if(
      llvm::Value* condition, llvm::function_ref<void()> then, llvm::function_ref<void()> otherwise = [] {});

  Builder& builder_;
  llvm::Value* scratch_;
  std::int64_t group_scratch_bytes_;
  int vector_bytes_;
  bool is_x86_;
  bool has_streamed_ = false;
  std::map<std::pair<int, Purpose>, llvm::AllocaInst*> frame_;
};

}  // namespace twinfold::codegen
