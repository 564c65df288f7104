// A warning that travels in bitcode, and that any code generator gives unless it is removed first.
#include "host.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

static constexpr char Planted[] = "wavefit-warning";

// It is a function that nothing calls, for the same GPU as Like.
extern "C" void wavefit_plant_warning(Function &Like, Text Message) {
  LLVMContext &Context = Like.getContext();
  FunctionType *Nothing = FunctionType::get(Type::getVoidTy(Context), /*isVarArg=*/false);
  Function *F = Function::Create(Nothing, Function::InternalLinkage, "wavefit.warning", Like.getParent());
  F->addFnAttr(Planted);
  for (const char *Key : {"target-cpu", "target-features"})
    F->addFnAttr(Key, Like.getFnAttribute(Key).getValueAsString());
  IRBuilder<> Build(BasicBlock::Create(Context, "", F));
  Build.CreateCall(InlineAsm::get(Nothing, (".warning \"" + Message.ref() + "\"").str(), "", true));
  Build.CreateRetVoid();
  appendToCompilerUsed(*Like.getParent(), F);
}

extern "C" bool wavefit_is_planted(Value *V) { return isa<Function>(V) && cast<Function>(V)->hasFnAttribute(Planted); }

extern "C" void wavefit_release_warnings(Module &M) { removeFromUsedLists(M, wavefit_is_planted); }
