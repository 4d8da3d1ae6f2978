// Code for this machine's processor: a function that runs one group, in whole vector registers.
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <map>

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
    if (!needs_loop(access)) return only_if(whole_mask(access), [&] { return read(access); });
    const Access staged = on_stack(access.type);
    const std::vector<std::uint64_t> zeros(piece_lanes(access.type.dtype));
    Pieces cleared(ceil_div(access.type.lanes, std::ssize(zeros)),
                   constant_piece(builder_, access.type.dtype, zeros));
    cleared.back() = resize(builder_, cleared.back(), (access.type.lanes - 1) % lanes_of(cleared[0]) + 1);
    write(staged, cleared);
    copy_set_lanes(access, staged, /*is_load=*/true);
    return read(staged);
  }

  void store(const Access& access, const Pieces& value) override {
    if (needs_loop(access)) {
      const Access staged = on_stack(access.type);
      write(staged, value);
      return copy_set_lanes(access, staged, /*is_load=*/false);
    }
    only_if(whole_mask(access), [&] {
      write(access, value);
      return Pieces{};
    });
  }

  void raise(const Access& /*access*/, Value* /*value*/) override { expect(false, "no atomics on a CPU"); }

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
  bool needs_loop(const Access& access) const {
    const bool is_wide = itemsize(access.type.dtype) >= 4;
    const bool has_instruction =
        lanes_of(access.address) > 1 ? is_wide && has_avx512() : is_wide || has_avx512();
    return lanes_of(access.mask) > 1 && !(is_x86_ && has_instruction);
  }

  Pieces read(const Access& access) {
    Pieces pieces;
    for (const Part& part : split(access)) {
      const int lanes = std::min(access_lanes(access), access.type.lanes - lanes_of(pieces));
      pieces.push_back(read(piece_type(builder_, access.type.dtype, lanes), part));
    }
    return pieces;
  }

  void write(const Access& access, const Pieces& value) {
    const Pieces pieces = regroup(builder_, value, access_lanes(access));
    for (const auto& [piece, part] : llvm::zip_equal(pieces, split(access)))
      write(piece, part, access.space == ir::Space::streaming);
  }

  Value* read(llvm::Type* type, const Part& part) {
    Value* zeros = llvm::Constant::getNullValue(type);
    if (!type->isVectorTy() || !(part.mask || part.is_scattered()))
      return only_if(part.mask, [&] {
        return Pieces{builder_.CreateAlignedLoad(type, part.pointer, part.alignment)};
      })[0];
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

  /// Room for a vector in the function's frame. Its uses never overlap, so they share one place for each
  /// type.
  Access on_stack(ir::Type type, bool holds_addresses = false) {
    const int bytes = type.lanes * itemsize(type.dtype);
    llvm::AllocaInst*& place = frame_[{bytes, holds_addresses}];
    if (place == nullptr) {
      Builder at_entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
      place = at_entry.CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), bytes));
      place->setAlignment(llvm::Align(vector_bytes_));
    }
    return {type,
            ir::Space::global,
            place->getAlign(),
            {builder_.CreatePtrToInt(place, builder_.getInt64Ty())},
            {}};
  }

  /// Moves the lanes that a mask has set between an access's memory and a dense copy.
  void copy_set_lanes(const Access& access, const Access& dense, bool is_load) {
    llvm::Type *word = builder_.getInt64Ty(), *element = piece_type(builder_, access.type.dtype);
    const bool is_scattered = lanes_of(access.address) > 1;
    const Access table = is_scattered ? on_stack({int64, access.type.lanes}, true) : access;
    if (is_scattered) write(table, access.address);
    const auto entry = [&](const Access& vector, llvm::Type* type, Value* lane) {
      return builder_.CreateGEP(type, pointer(vector.space, vector.address[0]), lane);
    };
    for_set_lanes(access.mask, [&](Value* lane) {
      Value* far = is_scattered ? pointer(access.space, builder_.CreateLoad(word, entry(table, word, lane)))
                                : entry(access, element, lane);
      Value* near = entry(dense, element, lane);
      builder_.CreateAlignedStore(builder_.CreateAlignedLoad(element, is_load ? far : near, llvm::Align()),
                                  is_load ? near : far, llvm::Align());
    });
  }

  /// Runs `body` with the number of each lane that is set.
  void for_set_lanes(const Pieces& mask, llvm::function_ref<void(Value*)> body) {
    llvm::Type* word = builder_.getInt64Ty();
    std::vector<Value*> words(ceil_div(lanes_of(mask), 64), builder_.getInt64(0));
    int first = 0;
    for (Value* piece : regroup(builder_, mask, static_cast<int>(floor_pow2(lanes_of(mask[0]))))) {
      Value* bits =
          builder_.CreateZExt(builder_.CreateBitCast(piece, builder_.getIntNTy(lanes_of(piece))), word);
      words[first / 64] = builder_.CreateOr(builder_.CreateShl(bits, first % 64), words[first / 64]);
      first += lanes_of(piece);
    }
    for (const auto& [number, all] : llvm::enumerate(words)) {
      BasicBlock *before = builder_.GetInsertBlock(), *after = new_block(), *inside = new_block();
      builder_.CreateCondBr(builder_.CreateIsNotNull(all), inside, after);
      builder_.SetInsertPoint(inside);
      llvm::PHINode* left = builder_.CreatePHI(word, 2);
      body(builder_.CreateAdd(
          builder_.CreateIntrinsic(llvm::Intrinsic::cttz, {word}, {left, builder_.getTrue()}),
          builder_.getInt64(64 * number)));
      Value* rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt64(1)));
      left->addIncoming(all, before);
      left->addIncoming(rest, inside);
      builder_.CreateCondBr(builder_.CreateIsNotNull(rest), inside, after);
      builder_.SetInsertPoint(after);
    }
  }

  Builder& builder_;
  llvm::Function* function_;
  int vector_bytes_;
  std::int64_t group_scratch_bytes_;
  bool is_x86_;
  bool has_streamed_ = false;
  std::map<std::pair<int, bool>, llvm::AllocaInst*> frame_;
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
