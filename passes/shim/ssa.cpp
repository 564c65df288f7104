// Turns word-sized allocas into SSA values.
//
// PromoteMemToReg walks the rest of the dominator tree for each alloca, which is quadratic in a
// long kernel with many arrays. SSAUpdater visits only the blocks in which a word is live.
#include "host.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace {

// The loads and stores of one alloca. Those of a block are together, and in order.
using Accesses = SmallVector<Instruction *, 0>;

// A block at whose end the word still holds what the entry block left, as near to its other
// accesses as can be: it comes before all of them, and none can lead back to it.
BasicBlock *lastUntouched(Host &H, const Accesses &All) {
  DominatorTree &Tree = H.get<DominatorTreeAnalysis>();
  BasicBlock *Entry = &H.F.getEntryBlock(), *Common = nullptr;
  for (Instruction *Access : All) {
    BasicBlock *Block = Access->getParent();
    if (Block == Entry || !Tree.isReachableFromEntry(Block))
      continue;
    if (!Common || !Tree.dominates(Common, Block))
      Common = Common ? Tree.findNearestCommonDominator(Common, Block) : Block;
  }
  if (!Common || Common == Entry)
    return Entry;
  do
    Common = Tree[Common]->getIDom()->getBlock();
  while (H.get<CycleAnalysis>().getCycle(Common));
  return Common;
}

// What a debugger was told of the alloca, it is told of each value that the word takes.
void describeValues(AllocaInst *Slot, const Accesses &All, ArrayRef<PHINode *> Phis) {
  for (DbgVariableRecord *Declare : findDVRDeclares(Slot)) {
    DIBuilder Builder(*Slot->getModule(), /*AllowUnresolved=*/false);
    for (Instruction *Access : All)
      if (auto *Store = dyn_cast<StoreInst>(Access))
        ConvertDebugDeclareToDebugValue(Declare, Store, Builder);
    for (PHINode *Phi : Phis)
      ConvertDebugDeclareToDebugValue(Declare, Phi, Builder);
    Declare->eraseFromParent();
  }
}

void promote(Host &H, AllocaInst *Slot, const Accesses &All) {
  SmallVector<PHINode *> Phis;
  SSAUpdater Updater(&Phis);
  Updater.Initialize(Slot->getAllocatedType(), Slot->getName());
  for (Instruction *Access : All)
    if (auto *Store = dyn_cast<StoreInst>(Access))
      Updater.AddAvailableValue(Store->getParent(), Store->getValueOperand());
  if (Value *Initial = Updater.FindValueForBlock(&H.F.getEntryBlock()))
    Updater.AddAvailableValue(lastUntouched(H, All), Initial);

  // A load's value may be another of these loads, so the handles follow each replacement.
  SmallVector<std::pair<Instruction *, WeakTrackingVH>> Loads;
  BasicBlock *Block = nullptr;
  Value *Current = nullptr;
  for (Instruction *Access : All) {
    if (std::exchange(Block, Access->getParent()) != Access->getParent())
      Current = nullptr;
    if (auto *Store = dyn_cast<StoreInst>(Access)) {
      Current = Store->getValueOperand();
      continue;
    }
    if (!Current)
      Current = Updater.GetValueInMiddleOfBlock(Block);
    Loads.emplace_back(Access, Current);
  }
  // Only unreachable code can load what it stored from that same load.
  for (auto &[Load, New] : Loads)
    Load->replaceAllUsesWith(New == Load ? PoisonValue::get(Load->getType()) : &*New);

  describeValues(Slot, All, Phis);
  for (Instruction *Access : All)
    Access->eraseFromParent();
  Slot->eraseFromParent();
}

} // namespace

extern "C" void wavefit_promote_to_ssa(Host *H, Slice<AllocaInst *> Slots) {
  DenseMap<Value *, Accesses> BySlot;
  for (AllocaInst *Slot : Slots.ref())
    BySlot[Slot];
  for (BasicBlock &Block : H->F)
    for (Instruction &I : Block)
      if (Value *Pointer = getLoadStorePointerOperand(&I))
        if (auto Found = BySlot.find(Pointer); Found != BySlot.end())
          Found->second.push_back(&I);
  for (AllocaInst *Slot : Slots.ref())
    promote(*H, Slot, BySlot[Slot]);
  H->Analyses.invalidate(H->F, PreservedAnalyses::none());
}
