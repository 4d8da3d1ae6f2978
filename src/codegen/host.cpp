// Code for this machine's processor: a function that runs one group, in whole vector registers.
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/codegen.hpp"
#include "codegen/module.hpp"
#include "codegen/target.hpp"
#include "core/bits.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Value;

/// Beyond this, a gather is quicker than permutes and blends.
constexpr std::size_t most_entries_in_registers = 32;

class Host final : public Target {
 public:
  Host(llvm::Module& module, Builder& builder, const ir::Program& program, int vector_bytes)
      : builder_(builder),
        function_(open_function(module, builder, host_entry,
                                {builder.getPtrTy(), builder.getInt64Ty(), builder.getPtrTy()})),
        vector_bytes_(vector_bytes),
        group_scratch_bytes_(program.group_scratch_bytes),
        is_x86_(llvm::Triple(module.getTargetTriple()).isX86()) {
    // Some processors are tuned to split 512-bit vectors in two unless told otherwise.
    for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"})
      function_->addFnAttr(attribute, std::to_string(8 * vector_bytes));
  }

  int piece_lanes(DType dtype) const override {
    return vector_bytes_ / itemsize(dtype == bool_ ? int32 : dtype);
  }
  bool has_minimum(DType /*dtype*/) const override { return !is_x86_; }

  Value* arguments() override { return function_->getArg(0); }
  Value* group_index() override { return function_->getArg(1); }
  Value* thread_index() override { return builder_.getInt32(0); }
  Value* bits_of(Value* piece) override {
    return builder_.CreateBitCast(piece, integers_like(piece->getType()));
  }
  Value* exchange(Value* piece, Value* /*source_thread*/) override { return piece; }
  void barrier() override {}

  Value* lookup(const ir::Table& table, Value* index) override {
    const int lanes = lanes_of(index);
    llvm::Type* type = piece_type(builder_, table.dtype, lanes);
    if (!is_x86_ || lanes == 1 || table.bits.size() > most_entries_in_registers)
      return read(type, {table_entries(builder_, table, index), llvm::Align(itemsize(table.dtype)), nullptr});

    index = resize(builder_, index, piece_lanes(int32));
    Pieces halves{permute(table.bits, index)};
    if (itemsize(table.dtype) < 8)
      return builder_.CreateBitCast(
          builder_.CreateTrunc(resize(builder_, halves[0], lanes), integers_like(type)), type);
    std::vector<std::uint64_t> upper_halves = table.bits;
    for (std::uint64_t& bits : upper_halves) bits >>= 32;
    halves.push_back(permute(upper_halves, index));
    std::vector<int> interleaved;
    for (int lane = 0; lane < lanes; ++lane)
      interleaved.insert(interleaved.end(), {lane, lanes_of(index) + lane});
    return builder_.CreateBitCast(shuffle(builder_, halves, interleaved, 2 * lanes)[0], type);
  }

  Pieces load(const Access& access) override {
    return only_if(whole_mask(access), [&] {
      Pieces pieces;
      const int width = access_lanes(access);
      for (const Part& part : split(access)) {
        const int lanes = std::min(width, access.type.lanes - lanes_of(pieces));
        pieces.push_back(read(piece_type(builder_, access.type.dtype, lanes), part));
      }
      return pieces;
    });
  }

  void store(const Access& access, const Pieces& value) override {
    only_if(whole_mask(access), [&] {
      const Pieces pieces = regroup(builder_, value, access_lanes(access));
      for (const auto& [piece, part] : llvm::zip_equal(pieces, split(access)))
        write(piece, part, access.space == ir::Space::streaming);
      return Pieces{};
    });
  }

  void prefetch(Value* address) override {
    Value *to_read = builder_.getInt32(0), *into_every_level = builder_.getInt32(3),
          *as_data = builder_.getInt32(1);
    builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                             {pointer(ir::Space::global, address), to_read, into_every_level, as_data});
  }

  void finish() override {
    // Non-temporal stores are the only ones that x86 lets a later release overtake.
    if (is_x86_ && has_streamed_) call_intrinsic(builder_, "llvm.x86.sse.sfence", builder_.getVoidTy());
  }

 private:
  /// The share of an access that falls to one piece.
  struct Part {
    /// A vector of them for a gather or a scatter.
    Value* pointer;
    llvm::Align alignment;
    Value* mask;

    bool is_scattered() const { return pointer->getType()->isVectorTy(); }
  };

  bool has_avx512() const { return vector_bytes_ == 64; }

  /// The low 32 bits of the indexed entries.
  Value* permute(llvm::ArrayRef<std::uint64_t> entries, Value* index) {
    const std::size_t lanes = lanes_of(index);
    const auto in_register = [&](llvm::ArrayRef<std::uint64_t> bits) {
      std::vector<std::uint64_t> padded = bits;
      padded.resize(lanes);
      return constant_piece(builder_, uint32, padded);
    };
    llvm::Type* type = index->getType();
    if (entries.size() <= lanes)
      return call_intrinsic(builder_, has_avx512() ? "llvm.x86.avx512.permvar.si.512" : "llvm.x86.avx2.permd",
                            type, {in_register(entries), index});
    const std::size_t half = std::bit_ceil(entries.size()) / 2;
    const auto low = entries.take_front(half), high = entries.drop_front(half);
    if (has_avx512())
      return call_intrinsic(builder_, "llvm.x86.avx512.vpermi2var.d.512", type,
                            {in_register(low), index, in_register(high)});
    // A blend looks at the sign bit.
    Value* is_high = builder_.CreateIsNeg(builder_.CreateShl(index, 31 - std::countr_zero(half)));
    Value* from_low = permute(low, index);
    return builder_.CreateSelect(is_high, permute(high, index), from_low);
  }

  Value* pointer(ir::Space space, Value* address) {
    if (space == ir::Space::global || space == ir::Space::streaming)
      return builder_.CreateIntToPtr(address, address->getType()->getWithNewType(builder_.getPtrTy()));
    Value* base = offset(function_->getArg(2), space == ir::Space::local ? group_scratch_bytes_ : 0);
    return builder_.CreatePtrAdd(base, address);
  }

  Value* offset(Value* base, std::int64_t bytes) {
    return bytes == 0 ? base : builder_.CreatePtrAdd(base, builder_.getInt64(bytes));
  }

  static Value* whole_mask(const Access& access) {
    return lanes_of(access.mask) == 1 ? access.mask[0] : nullptr;
  }

  int access_lanes(const Access& access) const {
    return piece_lanes(lanes_of(access.address) > 1 ? int64 : access.type.dtype);
  }

  std::vector<Part> split(const Access& access) {
    const int width = access_lanes(access);
    const Pieces addresses = regroup(builder_, access.address, width);
    const Pieces masks = lanes_of(access.mask) > 1 ? regroup(builder_, access.mask, width) : Pieces{};
    const bool is_scattered = lanes_of(addresses) > 1;
    std::vector<Part> parts;
    for (std::int64_t i = 0; i < ceil_div(access.type.lanes, width); ++i) {
      const std::int64_t bytes = is_scattered ? 0 : i * vector_bytes_;
      parts.push_back({offset(pointer(access.space, addresses[is_scattered ? i : 0]), bytes),
                       llvm::commonAlignment(access.alignment, bytes), masks.empty() ? nullptr : masks[i]});
    }
    return parts;
  }

  /// Where the processor has no such instruction, LLVM would write a branch for each lane, at great cost in
  /// compile time.
  bool needs_loop(llvm::Type* type, const Part& part) const {
    const bool is_wide = type->getScalarSizeInBits() >= 32;
    return part.mask &&
           !(is_x86_ && (part.is_scattered() ? is_wide && has_avx512() : is_wide || has_avx512()));
  }

  Value* read(llvm::Type* type, const Part& part) {
    Value* zeros = llvm::Constant::getNullValue(type);
    if (!type->isVectorTy() || !(part.mask || part.is_scattered()))
      return only_if(part.mask, [&] {
        return Pieces{builder_.CreateAlignedLoad(type, part.pointer, part.alignment)};
      })[0];
    if (needs_loop(type, part))
      return for_set_lanes(type, part, zeros, [&](Value* lane, Value* element, Value* so_far) {
        return builder_.CreateInsertElement(
            so_far, builder_.CreateAlignedLoad(type->getScalarType(), element, llvm::Align()), lane);
      });
    return part.is_scattered()
               ? builder_.CreateMaskedGather(type, part.pointer, part.alignment, part.mask, zeros)
               : builder_.CreateMaskedLoad(type, part.pointer, part.alignment, part.mask, zeros);
  }

  void write(Value* piece, const Part& part, bool is_streaming) {
    llvm::Type* type = piece->getType();
    if (!type->isVectorTy() || !(part.mask || part.is_scattered())) {
      only_if(part.mask, [&] {
        llvm::StoreInst* plain = builder_.CreateAlignedStore(piece, part.pointer, part.alignment);
        if (is_streaming) bypass_cache(*plain);
        return Pieces{};
      });
    } else if (needs_loop(type, part)) {
      for_set_lanes(type, part, piece, [&](Value* lane, Value* element, Value* unchanged) {
        builder_.CreateAlignedStore(builder_.CreateExtractElement(piece, lane), element, llvm::Align());
        return unchanged;
      });
    } else if (part.is_scattered()) {
      builder_.CreateMaskedScatter(piece, part.pointer, part.alignment, part.mask);
    } else {
      builder_.CreateMaskedStore(piece, part.pointer, part.alignment, part.mask);
    }
  }

  void bypass_cache(llvm::StoreInst& store) {
    const std::uint64_t bytes = store.getValueOperand()->getType()->getPrimitiveSizeInBits() / 8;
    if (bytes < 16 || store.getAlign().value() % bytes != 0) return;
    store.setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(builder_.getContext(), llvm::ConstantAsMetadata::get(builder_.getInt32(1))));
    has_streamed_ = true;
  }

  BasicBlock* new_block() {
    return BasicBlock::Create(builder_.getContext(), "", function_, builder_.GetInsertBlock()->getNextNode());
  }

  /// What `body` gives, or zeros without running it if there is a condition and it is false.
  Pieces only_if(Value* condition, llvm::function_ref<Pieces()> body) {
    if (!condition) return body();
    BasicBlock *before = builder_.GetInsertBlock(), *after = new_block(), *inside = new_block();
    builder_.CreateCondBr(condition, inside, after);
    builder_.SetInsertPoint(inside);
    Pieces pieces = body();
    inside = builder_.CreateBr(after)->getParent();
    builder_.SetInsertPoint(after);
    for (Value*& piece : pieces) {
      llvm::PHINode* merged = builder_.CreatePHI(piece->getType(), 2);
      merged->addIncoming(llvm::Constant::getNullValue(piece->getType()), before);
      merged->addIncoming(piece, inside);
      piece = merged;
    }
    return pieces;
  }

  /// Folds `step` over the lanes that the part's mask has set, giving it each one's number and address.
  Value* for_set_lanes(llvm::Type* type, const Part& part, Value* initial,
                       llvm::function_ref<Value*(Value*, Value*, Value*)> step) {
    Value* all = builder_.CreateZExt(
        builder_.CreateBitCast(part.mask, builder_.getIntNTy(lanes_of(part.mask))), builder_.getInt64Ty());
    BasicBlock *before = builder_.GetInsertBlock(), *after = new_block(), *body = new_block(),
               *head = new_block();
    builder_.CreateBr(head);

    builder_.SetInsertPoint(head);
    llvm::PHINode* left = builder_.CreatePHI(all->getType(), 2);
    llvm::PHINode* carried = builder_.CreatePHI(type, 2);
    left->addIncoming(all, before);
    carried->addIncoming(initial, before);
    builder_.CreateCondBr(builder_.CreateIsNotNull(left), body, after);

    builder_.SetInsertPoint(body);
    Value* lane =
        builder_.CreateIntrinsic(llvm::Intrinsic::cttz, {all->getType()}, {left, builder_.getTrue()});
    Value* element = part.is_scattered() ? builder_.CreateExtractElement(part.pointer, lane)
                                         : builder_.CreateGEP(type->getScalarType(), part.pointer, lane);
    carried->addIncoming(step(lane, element, carried), body);
    left->addIncoming(builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt64(1))), body);
    builder_.CreateBr(head);

    builder_.SetInsertPoint(after);
    return carried;
  }

  Builder& builder_;
  llvm::Function* function_;
  int vector_bytes_;
  std::int64_t group_scratch_bytes_;
  bool is_x86_;
  bool has_streamed_ = false;
};

}  // namespace

std::string compile_for_host(const ir::Program& program, const HostTarget& target) {
  expect(program.group_size == 1, "one thread in each group on a CPU");
  return compile_module({llvm::sys::getProcessTriple(), target.cpu, target.features},
                        [&](llvm::Module& module, Builder& builder) {
                          Host host(module, builder, program, target.vector_bytes);
                          lower(program, builder, host);
                        });
}

}  // namespace twinfold::codegen
