#include "codegen/host_memory.hpp"

#include "core/bits.hpp"

namespace twinfold::codegen {

using llvm::BasicBlock;
using llvm::Value;

namespace {

constexpr int smallest_page = 4096;

Value* whole_mask(const Access& access) { return lanes_of(access.mask) == 1 ? access.mask[0] : nullptr; }
bool is_scattered(const Access& access) { return lanes_of(access.address) > 1; }
Value* bits_of(Builder& builder, Value* mask) {
  return builder.CreateBitCast(mask, builder.getIntNTy(lanes_of(mask)));
}

}  // namespace

Pieces HostMemory::load(const Access& access) {
  if (access.type.lanes == 1 && whole_mask(access))
    return {builder_.CreateAlignedLoad(
        piece_type(builder_, access.type.dtype),
        builder_.CreateSelect(whole_mask(access), pointer(access.space, access.address[0]),
                              in_frame(8, Purpose::zero)),
        llvm::Align())};
  if (!needs_loop(access))
    return either(whole_mask(access), [&] { return read(access); }, [&] { return zeros(access); });
  const Pieces words = words_of(access.mask);
  if (is_scattered(access) || !is_x86_ || access.space != ir::Space::global)
    return read_by_loop(access, words);

  // The lanes that share a page with a wanted one can be read too, and thrown away.
  Value* const end_in_page =
      builder_.CreateAdd(builder_.CreateAnd(access.address[0], smallest_page - 1),
                         builder_.getInt64(access.type.lanes * itemsize(access.type.dtype)));
  const auto read_all = [&] {
    Pieces pieces = read({access.type, access.space, access.alignment, access.address, {}});
    for (auto&& [piece, mask] : llvm::zip_equal(pieces, regroup(builder_, access.mask, access_lanes(access))))
      piece = builder_.CreateSelect(mask, piece, llvm::Constant::getNullValue(piece->getType()));
    return pieces;
  };
  return either(builder_.CreateAnd(builder_.CreateIsNotNull(builder_.CreateOr(words)),
                                   builder_.CreateICmpULE(end_in_page, builder_.getInt64(smallest_page))),
                read_all, [&] { return read_by_loop(access, words); });
}

void HostMemory::store(const Access& access, const Pieces& value) {
  if (access.type.lanes == 1 && whole_mask(access)) {
    builder_.CreateAlignedStore(
        value[0],
        builder_.CreateSelect(whole_mask(access), pointer(access.space, access.address[0]),
                              in_frame(8, Purpose::discard)),
        llvm::Align());
  } else if (needs_loop(access)) {
    const Access dense = in_frame(access.type, Purpose::values);
    write(dense, value);
    copy_lanes(access, words_of(access.mask), dense, /*is_load=*/false);
  } else {
    only_if(whole_mask(access), [&] { write(access, value); });
  }
}

Value* HostMemory::pointer(ir::Space space, Value* address) {
  if (space == ir::Space::global || space == ir::Space::streaming)
    return builder_.CreateIntToPtr(address, address->getType()->getWithNewType(builder_.getPtrTy()));
  Value* start = builder_.getInt64(space == ir::Space::local ? group_scratch_bytes_ : 0);
  return builder_.CreatePtrAdd(builder_.CreatePtrAdd(scratch_, start), address);
}

int HostMemory::access_lanes(const Access& access) const {
  return vector_bytes_ / itemsize(is_scattered(access) ? int64 : access.type.dtype);
}

std::vector<HostMemory::Part> HostMemory::split(const Access& access) {
  const int width = access_lanes(access);
  const Pieces addresses = regroup(builder_, access.address, width);
  const Pieces masks = lanes_of(access.mask) > 1 ? regroup(builder_, access.mask, width) : Pieces{};
  std::vector<Part> parts;
  for (std::int64_t i = 0; i < ceil_div(access.type.lanes, width); ++i) {
    const std::int64_t bytes = is_scattered(access) ? 0 : i * vector_bytes_;
    Value* start = pointer(access.space, addresses[is_scattered(access) ? i : 0]);
    parts.push_back({bytes == 0 ? start : builder_.CreatePtrAdd(start, builder_.getInt64(bytes)),
                     llvm::commonAlignment(access.alignment, bytes), masks.empty() ? nullptr : masks[i]});
  }
  return parts;
}

Value* HostMemory::read(Builder& builder, llvm::Type* type, const Part& part) {
  Value* zeros = llvm::Constant::getNullValue(type);
  if (part.is_scattered())
    return builder.CreateMaskedGather(type, part.pointer, part.alignment, part.mask, zeros);
  if (part.mask) return builder.CreateMaskedLoad(type, part.pointer, part.alignment, part.mask, zeros);
  return builder.CreateAlignedLoad(type, part.pointer, part.alignment);
}

Pieces HostMemory::read(const Access& access) {
  Pieces pieces = zeros(access);
  for (auto&& [piece, part] : llvm::zip_equal(pieces, split(access))) {
    const bool is_lone = !piece->getType()->isVectorTy();
    const auto load = [&] {
      return Pieces{
          read(builder_, piece->getType(), {part.pointer, part.alignment, is_lone ? nullptr : part.mask})};
    };
    piece = either(is_lone ? part.mask : nullptr, load, [&] { return Pieces{piece}; })[0];
  }
  return pieces;
}

void HostMemory::write(const Access& access, const Pieces& value) {
  const Pieces pieces = regroup(builder_, value, access_lanes(access));
  for (const auto& [piece, part] : llvm::zip_equal(pieces, split(access)))
    write(piece, part, access.space == ir::Space::streaming);
}

void HostMemory::write(Value* piece, const Part& part, bool is_streaming) {
  const auto plainly = [&] {
    llvm::StoreInst* store = builder_.CreateAlignedStore(piece, part.pointer, part.alignment);
    const std::uint64_t bytes = piece->getType()->getPrimitiveSizeInBits() / 8;
    if (!is_streaming || bytes < 16 || part.alignment.value() % bytes != 0) return;
    store->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(builder_.getContext(), llvm::ConstantAsMetadata::get(builder_.getInt32(1))));
    has_streamed_ = true;
  };
  const auto masked = [&] { builder_.CreateMaskedStore(piece, part.pointer, part.alignment, part.mask); };
  if (part.is_scattered()) {
    builder_.CreateMaskedScatter(piece, part.pointer, part.alignment, part.mask);
  } else if (!part.mask || !piece->getType()->isVectorTy()) {
    only_if(part.mask, plainly);
  } else if (vector_bytes_ == 64) {
    masked();
  } else {
    // AVX2's masked store takes a dozen cycles on AMD's processors, whatever the mask.
    Value* bits = bits_of(builder_, part.mask);
    only_if(builder_.CreateIsNull(builder_.CreateNot(bits)), plainly,
            [&] { only_if(builder_.CreateIsNotNull(bits), masked); });
  }
}

// Where the processor has no such instruction, LLVM would write a branch for each lane, at great cost in
// compile time.
bool HostMemory::needs_loop(const Access& access) const {
  const bool is_wide = itemsize(access.type.dtype) >= 4, has_avx512 = vector_bytes_ == 64;
  const bool has_instruction = is_scattered(access) ? is_wide && has_avx512 : is_wide || has_avx512;
  return lanes_of(access.mask) > 1 && !(is_x86_ && has_instruction);
}

Pieces HostMemory::read_by_loop(const Access& access, const Pieces& words) {
  const Access dense = in_frame(access.type, Purpose::values);
  write(dense, zeros(dense));
  copy_lanes(access, words, dense, /*is_load=*/true);
  return read(dense);
}

void HostMemory::copy_lanes(const Access& access, const Pieces& words, const Access& dense, bool is_load) {
  llvm::Type *word_type = builder_.getInt64Ty(), *element = piece_type(builder_, access.type.dtype);
  const Access table =
      is_scattered(access) ? in_frame({int64, access.type.lanes}, Purpose::addresses) : access;
  if (is_scattered(access)) write(table, access.address);
  const auto entry = [&](const Access& vector, llvm::Type* type, Value* lane) {
    return builder_.CreateGEP(type, pointer(vector.space, vector.address[0]), lane);
  };
  for (auto [number, word] : llvm::enumerate(words)) {
    const auto copy = [&, first = 64 * number](Value* starts, llvm::Type* unit) {
      for_set_bits(starts, [&](Value* bit) {
        Value* lane = builder_.CreateAdd(bit, builder_.getInt64(first));
        Value* far =
            is_scattered(access)
                ? pointer(access.space, builder_.CreateLoad(word_type, entry(table, word_type, lane)))
                : entry(access, element, lane);
        Value* near = entry(dense, element, lane);
        builder_.CreateAlignedStore(builder_.CreateAlignedLoad(unit, is_load ? far : near, llvm::Align()),
                                    is_load ? near : far, llvm::Align());
      });
    };
    Value* left = word;
    // Stores, which have no quicker way, go eight bytes at a time where they can.
    if (const int run = 8 / itemsize(access.type.dtype); !is_load && !is_scattered(access) && run > 1) {
      const std::uint64_t ones = (std::uint64_t{1} << run) - 1;
      Value* starts = word;
      for (int shift = 1; shift < run; shift *= 2)
        starts = builder_.CreateAnd(starts, builder_.CreateLShr(starts, shift));
      starts = builder_.CreateAnd(starts, ~std::uint64_t{0} / ones);
      copy(starts, word_type);
      left = builder_.CreateXor(word, builder_.CreateMul(starts, builder_.getInt64(ones)));
    }
    copy(left, element);
  }
}

Pieces HostMemory::words_of(const Pieces& mask) {
  Pieces words(ceil_div(lanes_of(mask), 64), builder_.getInt64(0));
  int first = 0;
  for (Value* piece : regroup(builder_, mask, static_cast<int>(floor_pow2(lanes_of(mask[0]))))) {
    Value* bits = builder_.CreateZExt(bits_of(builder_, piece), builder_.getInt64Ty());
    words[first / 64] = builder_.CreateOr(builder_.CreateShl(bits, first % 64), words[first / 64]);
    first += lanes_of(piece);
  }
  return words;
}

void HostMemory::for_set_bits(Value* word, llvm::function_ref<void(Value*)> body) {
  BasicBlock *before = builder_.GetInsertBlock(), *after = new_block(), *inside = new_block();
  builder_.CreateCondBr(builder_.CreateIsNotNull(word), inside, after);
  builder_.SetInsertPoint(inside);
  llvm::PHINode* left = builder_.CreatePHI(word->getType(), 2);
  body(builder_.CreateIntrinsic(llvm::Intrinsic::cttz, {word->getType()}, {left, builder_.getTrue()}));
  Value* rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt64(1)));
  left->addIncoming(word, before);
  left->addIncoming(rest, inside);
  builder_.CreateCondBr(builder_.CreateIsNotNull(rest), inside, after);
  builder_.SetInsertPoint(after);
}

Pieces HostMemory::zeros(const Access& access) {
  Pieces pieces;
  for (int left = access.type.lanes; left > 0; left -= access_lanes(access))
    pieces.push_back(llvm::Constant::getNullValue(
        piece_type(builder_, access.type.dtype, std::min(left, access_lanes(access)))));
  return pieces;
}

llvm::AllocaInst* HostMemory::in_frame(int bytes, Purpose purpose) {
  llvm::AllocaInst*& place = frame_[{bytes, purpose}];
  if (place != nullptr) return place;
  BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
  Builder at_entry(&entry, entry.begin());
  place = at_entry.CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), bytes));
  place->setAlignment(llvm::Align(purpose < Purpose::zero ? vector_bytes_ : 8));
  if (purpose == Purpose::zero) at_entry.CreateStore(builder_.getInt64(0), place);
  return place;
}

Access HostMemory::in_frame(ir::Type type, Purpose purpose) {
  llvm::AllocaInst* place = in_frame(type.lanes * itemsize(type.dtype), purpose);
  return {type,
          ir::Space::global,
          place->getAlign(),
          {builder_.CreatePtrToInt(place, builder_.getInt64Ty())},
          {}};
}

BasicBlock* HostMemory::new_block() {
  BasicBlock* current = builder_.GetInsertBlock();
  return BasicBlock::Create(builder_.getContext(), "", current->getParent(), current->getNextNode());
}

Pieces HostMemory::either(Value* condition, Body then, Body otherwise) {
  if (!condition) return then();
  BasicBlock *after = new_block(), *second = new_block(), *first = new_block();
  builder_.CreateCondBr(condition, first, second);
  const auto branch = [&](BasicBlock*& block, Body body) {
    builder_.SetInsertPoint(block);
    const Pieces pieces = body();
    block = builder_.CreateBr(after)->getParent();
    return pieces;
  };
  Pieces pieces = branch(first, then);
  const Pieces others = branch(second, otherwise);
  builder_.SetInsertPoint(after);
  for (auto&& [piece, other] : llvm::zip_equal(pieces, others)) {
    llvm::PHINode* merged = builder_.CreatePHI(piece->getType(), 2);
    merged->addIncoming(piece, first);
    merged->addIncoming(other, second);
    piece = merged;
  }
  return pieces;
}

void HostMemory::only_if(Value* condition, llvm::function_ref<void()> then,
                         llvm::function_ref<void()> otherwise) {
  either(
      condition,
      [&] {
        then();
        return Pieces{};
      },
      [&] {
        otherwise();
        return Pieces{};
      });
}

}  // namespace twinfold::codegen
