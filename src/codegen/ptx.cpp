// Code for NVIDIA GPUs: every lane is a scalar, and neighbours are packed only to cross to memory.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/Regex.h>

#include <format>

#include "codegen/codegen.hpp"
#include "codegen/module.hpp"
#include "codegen/target.hpp"
#include "core/bits.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

using llvm::Value;

constexpr unsigned global_address_space = 1, shared_address_space = 3, local_address_space = 5;
constexpr int widest_access = 16;

/// PTX is written for the newest of these that the GPU can run, and the driver tunes it for the GPU itself.
constexpr std::array architectures{90, 80, 70, oldest_compute_capability};

/// One instruction's worth of an access: `words` registers of `word_bytes` each.
struct Transfer {
  ir::Space space;
  Value* address;
  int offset;
  Value* mask;
  int words;
  int word_bytes;

  /// Narrower words travel in 32-bit registers.
  int register_bits() const { return word_bytes == 8 ? 64 : 32; }
};

class Ptx final : public Target {
 public:
  Ptx(llvm::Module& module, Builder& builder, const ir::Program& program, int architecture)
      : builder_(builder), architecture_(architecture) {
    function_ = open_function(module, builder, ptx_entry,
                              std::vector<llvm::Type*>(program.parameters > 0 ? 1 : 0, builder.getPtrTy()));
    function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function_->setConvergent();
    if (program.parameters > 0) {
      llvm::Type* words = llvm::ArrayType::get(builder.getInt64Ty(), program.parameters);
      function_->addParamAttr(0, llvm::Attribute::getWithByValType(builder.getContext(), words));
      function_->addParamAttr(0, llvm::Attribute::getWithAlignment(builder.getContext(), llvm::Align(8)));
    }
    bound_launch(program);
    reserve_scratch(module, program);
  }

  int piece_lanes(DType /*dtype*/) const override { return 1; }
  bool has_minimum(DType dtype) const override { return dtype == float32 && architecture_ >= 80; }

  Value* arguments() override { return function_->getArg(0); }
  Value* group_index() override {
    return builder_.CreateZExt(special_register("ctaid.x"), builder_.getInt64Ty());
  }
  Value* thread_index() override { return special_register("tid.x"); }

  /// Through a plain bitcast, LLVM would see an xor of the sign bit as `neg`, which may give any NaN.
  Value* bits_of(Value* piece) override {
    const bool is_double = piece->getType()->isDoubleTy();
    return assembly(integers_like(piece->getType()), is_double ? "mov.b64 $0, $1;" : "mov.b32 $0, $1;",
                    is_double ? "=l,d" : "=r,f", {piece}, false);
  }

  Value* lookup(const ir::Table& table, Value* index) override {
    llvm::LoadInst* entry = builder_.CreateLoad(piece_type(builder_, table.dtype),
                                                table_entries(builder_, table, index, global_address_space));
    entry->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
    return entry;
  }

  Value* exchange(Value* piece, Value* source_thread) override {
    llvm::Type* type = piece->getType();
    const unsigned bits = std::max(32U, type->getScalarSizeInBits());
    Pieces words = repack({builder_.CreateZExt(as_integer(piece), builder_.getIntNTy(bits))}, 32);
    Value *whole_warp = builder_.getInt32(~0U), *last_thread = builder_.getInt32(31);
    for (Value*& word : words)
      word = call_intrinsic(builder_, "llvm.nvvm.shfl.sync.idx.i32", word->getType(),
                            {whole_warp, word, source_thread, last_thread});
    return builder_.CreateBitCast(builder_.CreateTrunc(repack(words, bits)[0], integers_like(type)), type);
  }

  Pieces load(const Access& access) override {
    llvm::Type* type = piece_type(builder_, access.type.dtype);
    Pieces lanes;
    for_each_run(access, [&](int /*first*/, int /*count*/, llvm::ArrayRef<Transfer> transfers) {
      Pieces words;
      for (const Transfer& transfer : transfers) words.append(read(transfer));
      for (Value* bits : repack(words, type->getScalarSizeInBits()))
        lanes.push_back(builder_.CreateBitCast(bits, type));
    });
    return lanes;
  }

  void store(const Access& access, const Pieces& value) override {
    for_each_run(access, [&](int first, int count, llvm::ArrayRef<Transfer> transfers) {
      Pieces lanes;
      for (Value* lane : llvm::ArrayRef(value).slice(first, count)) lanes.push_back(as_integer(lane));
      const Pieces words = repack(lanes, 8 * transfers[0].word_bytes);
      for (const auto& [i, transfer] : llvm::enumerate(transfers))
        write(transfer, llvm::ArrayRef(words).slice(i * transfer.words, transfer.words));
    });
  }

  void raise(const Access& access, Value* value) override {
    const Transfer transfer{
        access.space, access.address[0], 0, access.mask.empty() ? nullptr : access.mask[0], 1, 4};
    move_words(transfer, builder_.getVoidTy(),
               std::format("{}red.global.max.s32 [$1], $0;", transfer.mask ? "@$2 " : ""), {value});
  }

  /// Other warps hide the latency, and PTX does not promise that a prefetch may have any address.
  void prefetch(Value* /*address*/) override {}
  void barrier() override {
    assembly(builder_.getVoidTy(), "bar.sync 0;", "~{memory}", {}, true)->setConvergent();
  }
  void finish() override {}

 private:
  void bound_launch(const ir::Program& program) {
    function_->addFnAttr("nvvm.maxntid", std::to_string(program.group_size));
    function_->addFnAttr("nvvm.minctasm", std::to_string(program.resident_groups));
  }

  void reserve_scratch(llvm::Module& module, const ir::Program& program) {
    const llvm::Align alignment(ir::scratch_alignment);
    if (program.group_scratch_bytes > 0) {
      // An external array of no size is how PTX names dynamic shared memory.
      auto* shared = new llvm::GlobalVariable(
          module, llvm::ArrayType::get(builder_.getInt8Ty(), 0), false, llvm::GlobalValue::ExternalLinkage,
          nullptr, "group_scratch", nullptr, llvm::GlobalValue::NotThreadLocal, shared_address_space);
      shared->setAlignment(alignment);
      group_scratch_ = builder_.CreatePtrToInt(shared, builder_.getInt64Ty());
    }
    if (program.local_scratch_bytes > 0) {
      llvm::AllocaInst* local =
          builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), program.local_scratch_bytes));
      local->setAlignment(llvm::Align(widest_access));
      local_scratch_ = builder_.CreatePtrToInt(
          builder_.CreateAddrSpaceCast(local, builder_.getPtrTy(local_address_space)), builder_.getInt64Ty());
    }
  }

  Value* special_register(const std::string& name) {
    return call_intrinsic(builder_, "llvm.nvvm.read.ptx.sreg." + name, builder_.getInt32Ty());
  }

  Value* as_integer(Value* lane) { return builder_.CreateBitCast(lane, integers_like(lane->getType())); }

  llvm::CallInst* assembly(llvm::Type* result, llvm::StringRef text, llvm::StringRef constraints,
                           llvm::ArrayRef<Value*> operands, bool has_effects) {
    llvm::SmallVector<llvm::Type*> types;
    for (const Value* operand : operands) types.push_back(operand->getType());
    llvm::CallInst* call = builder_.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text, constraints, has_effects),
        operands);
    if (!has_effects) call->setDoesNotAccessMemory();
    return call;
  }

  /// The same little-endian bits, as integers of another size.
  Pieces repack(const Pieces& integers, unsigned bits) {
    const unsigned old_bits = integers[0]->getType()->getIntegerBitWidth();
    const auto lanes = std::max(1U, old_bits / bits);
    llvm::Type* type = builder_.getIntNTy(bits);
    if (lanes > 1) type = llvm::FixedVectorType::get(type, lanes);
    Pieces result;
    for (Value* word : regroup(builder_, integers, static_cast<int>(std::max(1U, bits / old_bits))))
      result.append(regroup(builder_, {builder_.CreateBitCast(word, type)}, 1));
    return result;
  }

  Value* locate(ir::Space space, Value* address) {
    if (space == ir::Space::global || space == ir::Space::streaming) return address;
    return builder_.CreateAdd(space == ir::Space::group ? group_scratch_ : local_scratch_, address);
  }

  /// Cuts an access into the longest runs of lanes that one instruction can move. A lane that is not aligned
  /// to its size is a run of its own, and takes several.
  void for_each_run(const Access& access,
                    llvm::function_ref<void(int first, int count, llvm::ArrayRef<Transfer>)> visit) {
    const int size = itemsize(access.type.dtype);
    const bool is_scattered = access.address.size() > 1;
    const auto mask_of = [&](int lane) {
      return access.mask.empty() ? nullptr : access.mask[access.mask.size() > 1 ? lane : 0];
    };
    for (int first = 0, count = 0; first < access.type.lanes; first += count) {
      const int offset = is_scattered ? 0 : first * size;
      const auto limit = static_cast<int>(
          std::min<std::uint64_t>(widest_access, llvm::commonAlignment(access.alignment, offset).value()));
      count = 1;
      while (!is_scattered && (count + 1) * size <= limit && first + count < access.type.lanes &&
             mask_of(first + count) == mask_of(first))
        ++count;
      count = static_cast<int>(floor_pow2(count));

      const int bytes = std::min(count * size, limit), word_bytes = std::min(bytes, std::max(size, 4));
      Value* address = locate(access.space, access.address[is_scattered ? first : 0]);
      llvm::SmallVector<Transfer, 1> transfers;
      for (int done = 0; done < count * size; done += bytes)
        transfers.push_back(
            {access.space, address, offset + done, mask_of(first), bytes / word_bytes, word_bytes});
      visit(first, count, transfers);
    }
  }

  // Memory instructions are written as text, since LLVM has no way to ask for a predicate or a cache policy.
  // Their operands are the words, the address and the mask, in that order.

  static std::string mnemonic(const char* verb, const Transfer& transfer) {
    constexpr std::array spaces{"global", "global.cs", "shared", "local"};
    return std::format("{}{}.{}{}.u{}", transfer.mask ? std::format("@${} ", transfer.words + 1) : "", verb,
                       spaces[static_cast<std::size_t>(transfer.space)],
                       transfer.words > 1 ? std::format(".v{}", transfer.words) : "",
                       8 * transfer.word_bytes);
  }

  static const char* word_list(const Transfer& transfer) {
    return transfer.words == 1 ? "$0" : transfer.words == 2 ? "{$0, $1}" : "{$0, $1, $2, $3}";
  }

  Value* move_words(const Transfer& transfer, llvm::Type* result, const std::string& text, Pieces operands) {
    // A masked load clears its results before it reads its address, so "&" keeps them in other registers.
    std::string constraints;
    for (int word = 0; word < transfer.words; ++word)
      constraints +=
          std::format("{}{},", result->isVoidTy() ? "" : "=&", transfer.register_bits() == 64 ? 'l' : 'r');
    constraints += transfer.mask ? "l,b,~{memory}" : "l,~{memory}";
    operands.push_back(transfer.address);
    if (transfer.mask) operands.push_back(transfer.mask);
    return assembly(result, text, constraints, operands, true);
  }

  Pieces read(const Transfer& transfer) {
    std::string text;
    for (int word = 0; transfer.mask && word < transfer.words; ++word)
      text += std::format("mov.b{} ${}, 0; ", transfer.register_bits(), word);
    text += std::format("{} {}, [${}+{}];", mnemonic("ld", transfer), word_list(transfer), transfer.words,
                        transfer.offset);
    const std::vector<llvm::Type*> registers(transfer.words, builder_.getIntNTy(transfer.register_bits()));
    const bool is_vector = transfer.words > 1;
    Value* loaded = move_words(
        transfer, is_vector ? llvm::StructType::get(builder_.getContext(), registers) : registers[0], text,
        {});
    Pieces words;
    for (int word = 0; word < transfer.words; ++word)
      words.push_back(builder_.CreateTrunc(is_vector ? builder_.CreateExtractValue(loaded, word) : loaded,
                                           builder_.getIntNTy(8 * transfer.word_bytes)));
    return words;
  }

  void write(const Transfer& transfer, llvm::ArrayRef<Value*> words) {
    Pieces registers;
    for (Value* word : words)
      registers.push_back(builder_.CreateZExt(word, builder_.getIntNTy(transfer.register_bits())));
    move_words(transfer, builder_.getVoidTy(),
               std::format("{} [${}+{}], {};", mnemonic("st", transfer), transfer.words, transfer.offset,
                           word_list(transfer)),
               registers);
  }

  Builder& builder_;
  int architecture_;
  llvm::Function* function_;
  Value* group_scratch_ = nullptr;
  Value* local_scratch_ = nullptr;
};

/// NVIDIA's assembler widens `neg.s16` and `abs.s16` to 32 bits and may leave the result so, which makes
/// 32768 of -32768. It gets a multiplication right. LLVM forms both at will, so they are replaced in its
/// output.
std::string without_16_bit_negation(const std::string& ptx) {
  const llvm::Regex negation(R"(neg\.s16(.*);)"), magnitude(R"(abs\.s16(.*),(.*);)");
  std::string mended;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    mended += line.contains("neg.s16") ? negation.sub(R"(mul.lo.s16\1, -1;)", line)
              : line.contains("abs.s16")
                  ? magnitude.sub(R"({ .reg .b16 t; mul.lo.s16 t,\2, -1; max.s16\1,\2, t; })", line)
                  : line.str();
    mended += '\n';
  }
  return mended;
}

}  // namespace

std::string compile_to_ptx(const ir::Program& program, int compute_capability) {
  const auto* architecture =
      std::ranges::find_if(architectures, [&](int known) { return known <= compute_capability; });
  expect(architecture != architectures.end(), "a GPU that the runtime accepts");
  // PTX 7.8 came with CUDA 11.8, and is the first to know sm_90.
  return without_16_bit_negation(
      compile_module({llvm::Triple("nvptx64-nvidia-cuda"), std::format("sm_{}", *architecture), "+ptx78"},
                     [&](llvm::Module& module, Builder& builder) {
                       Ptx ptx(module, builder, program, *architecture);
                       lower(program, builder, ptx);
                     }));
}

}  // namespace twinfold::codegen
