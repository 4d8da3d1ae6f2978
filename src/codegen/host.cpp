// Code for this machine's processor: a function that runs one group, in whole vector registers.
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/codegen.hpp"
#include "codegen/host_memory.hpp"
#include "codegen/module.hpp"
#include "codegen/target.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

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
        is_x86_(module.getTargetTriple().isX86()),
        memory_(builder, function_->getArg(2), program.group_scratch_bytes, vector_bytes, is_x86_) {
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
      return HostMemory::read(
          builder_, type,
          {table_entries(builder_, table, index), llvm::Align(itemsize(table.dtype)), nullptr});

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

  Pieces load(const Access& access) override { return memory_.load(access); }
  void store(const Access& access, const Pieces& value) override { memory_.store(access, value); }
  void raise(const Access& /*access*/, Value* /*value*/) override { expect(false, "no atomics on a CPU"); }

  void prefetch(Value* address) override {
    Value *to_read = builder_.getInt32(0), *into_every_level = builder_.getInt32(3),
          *as_data = builder_.getInt32(1);
    builder_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
        {builder_.CreateIntToPtr(address, builder_.getPtrTy()), to_read, into_every_level, as_data});
  }

  void finish() override {
    // Non-temporal stores are the only ones that x86 lets a later release overtake.
    if (is_x86_ && memory_.has_streamed())
      call_intrinsic(builder_, "llvm.x86.sse.sfence", builder_.getVoidTy());
  }

 private:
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

  Builder& builder_;
  llvm::Function* function_;
  int vector_bytes_;
  bool is_x86_;
  HostMemory memory_;
};

/// A CPU's addressing modes leave strength reduction nothing to gain, and a long formula's constants would be
/// hoisted only to be spilled. Black-Scholes compiles in 23 ms without these, against 27 ms.
std::vector<std::string_view> needless_passes(const ir::Program& program) {
  constexpr int most_hoisted_constants = 48;
  std::vector<std::string_view> names{"Loop Strength Reduction", "Canonicalize Freeze Instructions in Loops"};
  const auto is_float_constant = [](const ir::Instruction& instruction) {
    return instruction.opcode == ir::Opcode::constant && is_floating(instruction.type.dtype);
  };
  if (std::ranges::count_if(program.instructions, is_float_constant) > most_hoisted_constants)
    names.insert(names.end(),
                 {"Early Machine Loop Invariant Code Motion", "Machine Loop Invariant Code Motion"});
  return names;
}

}  // namespace

std::string compile_for_host(const ir::Program& program, const HostTarget& target) {
  expect(program.group_size == 1, "one thread in each group on a CPU");
  return compile_module(
      {llvm::Triple(llvm::sys::getProcessTriple()), target.cpu, target.features},
      [&](llvm::Module& module, Builder& builder) {
        Host host(module, builder, program, target.vector_bytes);
        lower(program, builder, host);
      },
      needless_passes(program));
}

}  // namespace twinfold::codegen
