// Lets a pass try something on a copy of a function's body, and then keep either one.
#include "host.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

static void moveBody(Function &From, Function &To) {
  To.splice(To.end(), &From);
  for (auto [Old, New] : zip(From.args(), To.args()))
    Old.replaceAllUsesWith(&New);
}

// Returns a function that holds the old body. Null if a block has an address, which a copy would not share.
extern "C" Function *wavefit_begin_attempt(Host *H) {
  Function &F = H->F;
  if (any_of(F, [](BasicBlock &Block) { return Block.hasAddressTaken(); }))
    return nullptr;
  H->Analyses.invalidate(F, PreservedAnalyses::none());
  Function *Saved = Function::Create(F.getFunctionType(), GlobalValue::PrivateLinkage, F.getAddressSpace(), "", F.getParent());
  moveBody(F, *Saved);
  ValueToValueMapTy Copies;
  for (auto [Old, New] : zip(Saved->args(), F.args()))
    Copies[&Old] = &New;
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : *Saved)
    Copies[&Block] = Blocks.emplace_back(CloneBasicBlock(&Block, Copies, "", &F));
  remapInstructionsInBlocks(Blocks, Copies);
  return Saved;
}

extern "C" void wavefit_end_attempt(Host *H, Function *Saved, bool KeepsCopy) {
  Function &F = H->F;
  H->Analyses.invalidate(F, PreservedAnalyses::none());
  if (!KeepsCopy) {
    for (BasicBlock &Block : F)
      Block.dropAllReferences();
    F.erase(F.begin(), F.end());
    moveBody(*Saved, F);
  }
  Saved->eraseFromParent();
}
