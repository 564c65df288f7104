// Finds out what llc will do with a function's allocas, by running its pass on a copy.
#include "host.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

// Sets Out[I] if llc would turn Allocas[I] into a vector, were these the function's only allocas.
extern "C" void wavefit_llc_vectorises(Host *H, Slice<AllocaInst *> Allocas, bool *Out) {
  const auto &Triple = H->F.getParent()->getTargetTriple();
  std::string Error;
  const Target *Gpu = TargetRegistry::lookupTarget(Triple, Error);
  if (!Gpu)
    return;
  // The function's own "target-cpu" overrides this one.
  std::unique_ptr<TargetMachine> Machine(
      Gpu->createTargetMachine(Triple, "gfx942", "", TargetOptions(), std::nullopt));
  PassBuilder Builder(Machine.get());
  FunctionPassManager Passes;
  if (errorToBool(Builder.parsePassPipeline(Passes, "amdgpu-promote-alloca-to-vector")))
    return;

  ValueToValueMapTy Copies;
  Function *Copy = CloneFunction(&H->F, Copies);
  SmallVector<WeakVH> Watched;
  SmallPtrSet<Value *, 8> Asked;
  for (AllocaInst *Alloca : Allocas.ref()) {
    Watched.emplace_back(Copies[Alloca]);
    Asked.insert(Watched.back());
  }
  Copies.clear();
  // A volatile access keeps the pass away from the others.
  for (Instruction &I : Copy->getEntryBlock())
    if (isa<AllocaInst>(I) && !Asked.contains(&I))
      new LoadInst(Type::getInt8Ty(I.getContext()), &I, "", /*isVolatile=*/true,
                   std::next(I.getIterator()));

  FunctionAnalysisManager Analyses;
  Builder.registerFunctionAnalyses(Analyses);
  Passes.run(*Copy, Analyses);
  Analyses.clear();
  for (const WeakVH &Alloca : Watched)
    *Out++ = !Alloca;
  Copy->eraseFromParent();
}
