#include "codegen/module.hpp"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <mutex>

#include "core/fail.hpp"
#include "core/float_mode.hpp"

namespace twinfold::codegen {
namespace {

[[noreturn]] void fail_in_llvm(std::string_view reason) {
  fail<InternalError>("internal error in LLVM: {}", reason);
}

void start_llvm() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // This copy of LLVM is private to the library, so the handler affects no other user of LLVM.
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) { fail_in_llvm(reason); });
}

void report(const llvm::DiagnosticInfo* diagnostic, void* /*context*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string reason;
  llvm::raw_string_ostream stream(reason);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  fail_in_llvm(reason);
}

std::unique_ptr<llvm::TargetMachine> create_machine(const llvm::Target& target, const Processor& processor) {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // The next level schedules again after allocating registers, which takes a tenth of the time and is of no
  // use to a processor that reorders instructions itself.
  return std::unique_ptr<llvm::TargetMachine>(
      target.createTargetMachine(processor.triple, processor.name, processor.features, options,
                                 llvm::Reloc::PIC_, llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

struct Passes final : llvm::legacy::PassManager {
  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owner(pass);
    if (!std::ranges::contains(skipped, std::string_view(pass->getPassName())))
      PassManager::add(owner.release());
  }

  std::span<const std::string_view> skipped;
};

struct Compilation {
  llvm::LLVMContext context;
  llvm::Module module{"twinfold", context};
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream{output};
  Passes passes;
};

}  // namespace

const llvm::Target& find_target(const llvm::Triple& triple) {
  static std::once_flag started;
  std::call_once(started, start_llvm);
  std::string reason;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, reason);
  if (!target) fail_in_llvm(reason);
  return *target;
}

std::string compile_module(const Processor& processor,
                           llvm::function_ref<void(llvm::Module&, Builder&)> write,
                           std::span<const std::string_view> skipped) {
  const llvm::Target& target = find_target(processor.triple);

  // LLVM folds some constants with the processor's own arithmetic.
  const DefaultFloatMode float_mode;

  auto owner = std::make_unique<Compilation>();
  auto& [context, module, machine, output, stream, passes] = *owner;
  context.setDiagnosticHandlerCallBack(report);
  machine = create_machine(target, processor);
  module.setTargetTriple(processor.triple);
  module.setDataLayout(machine->createDataLayout());
  Builder builder(context);
  write(module, builder);
  if (llvm::verifyModule(module, &stream)) fail_in_llvm(output.str());

  // Only the back end runs. The schedules have done the optimiser's work, and InstCombine would turn integer
  // operations on NaNs back into floating-point ones.
  const auto format = machine->getTargetTriple().isNVPTX() ? llvm::CodeGenFileType::AssemblyFile
                                                           : llvm::CodeGenFileType::ObjectFile;
  passes.skipped = skipped;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, format))
    fail_in_llvm("the target cannot emit code");
  // LLVM is not exception-safe: what a failure leaves half changed is abandoned, not destroyed.
  Compilation* running = owner.release();
  passes.run(module);
  owner.reset(running);
  return std::string(output);
}

llvm::Function* open_function(llvm::Module& module, Builder& builder, llvm::StringRef name,
                              llvm::ArrayRef<llvm::Type*> parameters) {
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), parameters, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", function));
  return function;
}

llvm::CallInst* call_intrinsic(Builder& builder, llvm::StringRef name, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)),
                            arguments);
}

llvm::Value* table_entries(Builder& builder, const ir::Table& table, llvm::Value* index,
                           unsigned address_space) {
  llvm::Type* entry = piece_type(builder, table.dtype);
  std::vector<llvm::Constant*> entries;
  for (const std::uint64_t bits : table.bits) entries.push_back(constant_piece(builder, table.dtype, bits));
  llvm::Constant* contents = llvm::ConstantArray::get(llvm::ArrayType::get(entry, entries.size()), entries);

  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  const auto holds_table = [&](const llvm::GlobalVariable& global) {
    return global.hasInitializer() && global.getInitializer() == contents;
  };
  if (llvm::none_of(module.globals(), holds_table))
    module.insertGlobalVariable(new llvm::GlobalVariable(
        contents->getType(), true, llvm::GlobalValue::PrivateLinkage, contents,
        std::format("table{}", module.global_size()), llvm::GlobalValue::NotThreadLocal, address_space));
  return builder.CreateInBoundsGEP(entry, &*llvm::find_if(module.globals(), holds_table), index);
}

}  // namespace twinfold::codegen
