// One walk over a program, which cuts its vectors into pieces and turns its regions into blocks.
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <numeric>

#include "codegen/target.hpp"

namespace twinfold::codegen {
namespace {

using ir::Instruction;
using ir::Opcode;
using llvm::BasicBlock;
using llvm::Value;

class Lowering {
 public:
  Lowering(const ir::Program& program, Builder& builder, Target& target)
      : program_(program),
        builder_(builder),
        target_(target),
        function_(*builder.GetInsertBlock()->getParent()) {}

  void run() {
    values_.reserve(program_.instructions.size());
    for (const Instruction& instruction : program_.instructions) values_.push_back(lower(instruction));
    target_.finish();
    builder_.CreateRetVoid();
    llvm::DominatorTree dominators(function_);
    llvm::PromoteMemToReg(slots_, dominators);
  }

 private:
  struct Region {
    /// Where a loop starts again.
    BasicBlock* head;
    /// Where control goes at the end of a branch, or on leaving a loop.
    BasicBlock* exit;
  };

  Pieces lower(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    switch (instruction.opcode) {
      case Opcode::constant:
      case Opcode::lane_numbers:
        return constant(instruction);
      case Opcode::parameter:
        return {parameter(instruction)};
      case Opcode::group_index:
        return {target_.group_index()};
      case Opcode::thread_index:
        return {target_.thread_index()};
      case Opcode::shuffle: {
        Pieces source = values_[a];
        if (b != ir::none) source.append(values_[b]);
        return shuffle(builder_, source, program_.patterns[instruction.immediate],
                       register_lanes(instruction));
      }
      case Opcode::lookup:
        return each(regroup(builder_, values_[a], target_.piece_lanes(int32)), [&](Value* index) {
          return target_.lookup(program_.tables[instruction.immediate], index);
        });
      case Opcode::any_lane:
        return {any_lane(values_[a])};
      case Opcode::exchange:
        return each(values_[a],
                    [&](Value* piece) { return target_.exchange(piece, scalar(instruction, 1)); });
      case Opcode::load:
      case Opcode::gather:
        return target_.load(access(instruction));
      case Opcode::variable:
        return declare(regroup(builder_, values_[a], register_lanes(instruction)));
      case Opcode::read:
        return each(values_[a], [&](Value* slot) {
          return builder_.CreateLoad(llvm::cast<llvm::AllocaInst>(slot)->getAllocatedType(), slot);
        });
      default:
        if (is_pure(instruction.opcode)) return lanewise(instruction);
        perform(instruction);
        return {};
    }
  }

  void perform(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    switch (instruction.opcode) {
      case Opcode::store:
      case Opcode::scatter:
        return target_.store(access(instruction), values_[b]);
      case Opcode::raise:
        return target_.raise(access(instruction), scalar(instruction, 1));
      case Opcode::prefetch:
        return target_.prefetch(scalar(instruction, 0));
      case Opcode::barrier:
        return target_.barrier();
      case Opcode::write:
        return assign(values_[a], regroup(builder_, values_[b], register_lanes(instruction)));
      case Opcode::begin_if:
        regions_.push_back({nullptr, new_block()});
        return leave_unless(scalar(instruction, 0), static_cast<ir::Likelihood>(instruction.immediate));
      case Opcode::begin_else: {
        BasicBlock* otherwise = std::exchange(regions_.back().exit, new_block());
        return jump(regions_.back().exit, otherwise);
      }
      case Opcode::begin_loop:
        regions_.push_back({new_block(), new_block()});
        return jump(regions_.back().head, regions_.back().head);
      case Opcode::break_unless:
        return leave_unless(scalar(instruction, 0), ir::Likelihood::unknown);
      default: {
        const Region region = regions_.pop_back_val();
        return jump(instruction.opcode == Opcode::end_loop ? region.head : region.exit, region.exit);
      }
    }
  }

  Value* scalar(const Instruction& instruction, int position) const {
    return values_[instruction.operands[position]][0];
  }
  int register_lanes(const Instruction& instruction) const {
    return target_.piece_lanes(instruction.type.dtype);
  }

  static Pieces each(Pieces pieces, llvm::function_ref<Value*(Value*)> transform) {
    for (Value*& piece : pieces) piece = transform(piece);
    return pieces;
  }

  Pieces constant(const Instruction& instruction) {
    std::vector<std::uint64_t> bits(instruction.type.lanes, instruction.immediate);
    const DType dtype = instruction.type.dtype;
    const bool counts = instruction.opcode == Opcode::lane_numbers;
    if (counts) std::ranges::iota(bits, 0);
    Pieces pieces;
    const int width = register_lanes(instruction);
    for (std::size_t first = 0; first < bits.size(); first += width)
      pieces.push_back(
          constant_piece(builder_, dtype, llvm::ArrayRef(bits).drop_front(first).take_front(width)));
    return pieces;
  }

  Value* parameter(const Instruction& instruction) {
    llvm::Type* word = builder_.getInt64Ty();
    llvm::Type* type = piece_type(builder_, instruction.type.dtype);
    Value* bits = builder_.CreateLoad(
        word, builder_.CreateConstInBoundsGEP1_64(word, target_.arguments(), instruction.immediate));
    return builder_.CreateBitCast(builder_.CreateTrunc(bits, integers_like(type)), type);
  }

  /// As many lanes as fit a register in the instruction's widest dtype. Bools have no width of their own, and
  /// keep that of the comparison that made them.
  int working_lanes(const Instruction& instruction) const {
    DType widest = instruction.type.dtype;
    int bool_lanes = target_.piece_lanes(bool_);
    for (const ir::Id operand : instruction.operands) {
      if (operand == ir::none) continue;
      const DType dtype = program_.instructions[operand].type.dtype;
      if (widest == bool_ || itemsize(dtype) > itemsize(widest)) widest = dtype;
      if (!llvm::isa<llvm::Constant>(values_[operand][0])) bool_lanes = lanes_of(values_[operand][0]);
    }
    return widest == bool_ ? bool_lanes : target_.piece_lanes(widest);
  }

  Pieces lanewise(const Instruction& instruction) {
    const int width = working_lanes(instruction);
    llvm::SmallVector<Pieces, 3> operands;
    for (const ir::Id operand : instruction.operands)
      if (operand != ir::none) operands.push_back(regroup(builder_, values_[operand], width));
    const DType from = program_.instructions[instruction.operands[0]].type.dtype;
    Pieces result;
    for (std::size_t i = 0; i < operands[0].size(); ++i) {
      Pieces inputs;
      for (const Pieces& operand : operands) inputs.push_back(operand[i]);
      result.push_back(
          lower_lanewise(builder_, target_, instruction.opcode, from, instruction.type.dtype, inputs));
    }
    return result;
  }

  Value* any_lane(const Pieces& pieces) {
    const int width = lanes_of(pieces[0]);
    const Pieces equal = regroup(builder_, pieces, width);
    Value* any = equal[0];
    for (Value* piece : llvm::drop_begin(equal)) any = builder_.CreateOr(any, resize(builder_, piece, width));
    return builder_.CreateIsNotNull(builder_.CreateBitCast(any, builder_.getIntNTy(width)));
  }

  Access access(const Instruction& instruction) const {
    const auto [address, value, mask] = instruction.operands;
    return {instruction.type, instruction.space, llvm::Align(instruction.immediate), values_[address],
            mask == ir::none ? Pieces{} : values_[mask]};
  }

  /// A variable is a stack slot for each piece, until `run` promotes them all to registers.
  Pieces declare(const Pieces& initial) {
    Builder at_entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    const Pieces slots = each(
        initial, [&](Value* piece) { return slots_.emplace_back(at_entry.CreateAlloca(piece->getType())); });
    assign(slots, initial);
    return slots;
  }

  void assign(const Pieces& slots, const Pieces& value) {
    for (const auto [slot, piece] : llvm::zip_equal(slots, value)) builder_.CreateStore(piece, slot);
  }

  BasicBlock* new_block() { return BasicBlock::Create(builder_.getContext(), "", &function_); }

  /// Ends this block with a jump to `destination`, and goes on writing in `next`.
  void jump(BasicBlock* destination, BasicBlock* next) {
    builder_.CreateBr(destination);
    next->moveAfter(builder_.GetInsertBlock());
    builder_.SetInsertPoint(next);
  }

  void leave_unless(Value* condition, ir::Likelihood likelihood) {
    llvm::MDBuilder metadata(builder_.getContext());
    llvm::MDNode* weights = likelihood == ir::Likelihood::likely ? metadata.createLikelyBranchWeights()
                            : likelihood == ir::Likelihood::rare ? metadata.createUnlikelyBranchWeights()
                                                                 : nullptr;
    BasicBlock* inside = new_block();
    builder_.CreateCondBr(condition, inside, regions_.back().exit, weights);
    inside->moveAfter(builder_.GetInsertBlock());
    builder_.SetInsertPoint(inside);
  }

  const ir::Program& program_;
  Builder& builder_;
  Target& target_;
  llvm::Function& function_;
  std::vector<Pieces> values_;
  std::vector<llvm::AllocaInst*> slots_;
  llvm::SmallVector<Region> regions_;
};

}  // namespace

void lower(const ir::Program& program, Builder& builder, Target& target) {
  Lowering(program, builder, target).run();
}

}  // namespace twinfold::codegen
