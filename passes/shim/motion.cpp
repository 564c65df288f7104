// What bears on moving an instruction, and where llc will move it.
#include "host.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

// src/llvm/ mirrors these.
struct Effects {
  bool ReadsMemory, WritesMemory, OnlyThroughArguments, HasSideEffects, IsConvergent, IsSafeToSpeculate;
};

struct Motion {
  Instruction *What;
  BasicBlock *To;
};

struct Read {
  Value *Base;
  int64_t Offset;
  bool IsNeverWritten;
};

static bool isConvergent(const Instruction &I) { return isa<CallBase>(I) && cast<CallBase>(I).isConvergent(); }

extern "C" Effects wavefit_effects(Instruction &I) {
  return {I.mayReadFromMemory(), I.mayWriteToMemory(), isa<CallBase>(I) && cast<CallBase>(I).onlyAccessesArgMemory(),
          I.mayHaveSideEffects(), isConvergent(I), isSafeToSpeculativelyExecute(&I)};
}

extern "C" bool wavefit_has_only_metadata(Instruction &I, Slice<Text> Kinds) {
  SmallVector<std::pair<unsigned, MDNode *>> Attached;
  I.getAllMetadataOtherThanDebugLoc(Attached);
  return all_of(Attached, [&](auto &Each) {
    return any_of(Kinds.ref(), [&](Text Kind) { return I.getContext().getMDKindID(Kind.ref()) == Each.first; });
  });
}

// The base has the type of the load's own pointer.
extern "C" Read wavefit_read(Host *H, LoadInst &Load) {
  Value *Pointer = Load.getPointerOperand();
  int64_t Offset = 0;
  Value *Base = GetPointerBaseWithConstantOffset(Pointer, Offset, H->F.getDataLayout());
  bool IsNeverWritten = !isModSet(H->get<AAManager>().getModRefInfoMask(MemoryLocation::get(&Load)));
  return Base->getType() == Pointer->getType() ? Read{Base, Offset, IsNeverWritten} : Read{Pointer, 0, IsNeverWritten};
}

static bool maySink(const Instruction &I) {
  return !isa<PHINode, AllocaInst>(I) && !I.use_empty() && !I.isTerminator() && !isConvergent(I) &&
         !I.mayHaveSideEffects();
}

extern "C" size_t wavefit_instruction_count(Host *H) { return std::distance(inst_begin(H->F), inst_end(H->F)); }

// Follows the rules of LLVM's Sink pass, with no alias analysis: any later write holds a load back,
// and a fence any call.
// Out has room for every instruction of the function.
extern "C" size_t wavefit_sinking(Host *H, Motion *Out) {
  if (H->F.size() == 1)
    return 0;
  DominatorTree &Tree = H->get<DominatorTreeAnalysis>();
  LoopInfo &Loops = H->get<LoopAnalysis>();
  DenseMap<const Instruction *, BasicBlock *> Moved;

  auto BeforeAllUses = [&](Instruction &I) {
    BasicBlock *Common = nullptr;
    for (Use &U : I.uses()) {
      auto *User = cast<Instruction>(U.getUser());
      auto *Phi = dyn_cast<PHINode>(User);
      BasicBlock *Block = Phi ? Phi->getIncomingBlock(U) : Moved.lookup(User);
      Block = Block ? Block : User->getParent();
      if (Block == I.getParent())
        return Block;
      // Asking first saves a walk up the tree for each use.
      if (Tree.isReachableFromEntry(Block) && !(Common && Tree.dominates(Common, Block)))
        Common = Common ? Tree.findNearestCommonDominator(Common, Block) : Block;
    }
    return Common ? Common : I.getParent();
  };

  size_t Count = 0;
  for (BasicBlock *From : post_order(&H->F)) {
    bool IsWrittenLater = false, IsFencedLater = false;
    for (Instruction &I : reverse(*From)) {
      IsWrittenLater |= I.mayWriteToMemory();
      IsFencedLater |= isa<FenceInst>(I);
      if (!maySink(I) || (IsWrittenLater && I.mayReadFromMemory()) || (IsFencedLater && isa<CallBase>(I)))
        continue;
      BasicBlock *To = BeforeAllUses(I);
      // Nothing moves into a loop.
      while (To != From && Loops.getLoopFor(To) && !Loops.getLoopFor(To)->contains(From))
        To = Tree[Loops.getLoopFor(To)->getHeader()]->getIDom()->getBlock();
      if (To != From && I.mayReadFromMemory()) {
        auto Next = find_if(successors(From), [&](BasicBlock *Each) {
          return Each->getUniquePredecessor() && Tree.dominates(Each, To);
        });
        To = Next == succ_end(From) ? From : *Next;
      }
      if (To != From)
        Out[Count++] = {&I, Moved[&I] = To};
    }
  }
  return Count;
}

// A call on the way may not return, so I may now run where it did not, and must promise nothing.
extern "C" void wavefit_hoist(Instruction *I, BasicBlock *To) {
  I->dropUBImplyingAttrsAndMetadata();
  I->moveBefore(*To, To->getTerminator()->getIterator());
}
