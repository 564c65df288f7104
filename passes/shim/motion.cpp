// Where computations can go: down to their uses, as llc will move them, or up to their inputs.
#include "host.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

// src/llvm/shim.rs mirrors this.
struct Motion {
  Instruction *What;
  BasicBlock *To;
};

static bool isConvergent(const Instruction &I) { return isa<CallBase>(I) && cast<CallBase>(I).isConvergent(); }

static bool mayMove(const Instruction &I) {
  return !isa<PHINode, AllocaInst>(I) && !I.use_empty() && !I.isTerminator() && !isConvergent(I) &&
         !I.mayHaveSideEffects();
}

extern "C" size_t wavefit_instruction_count(Host *H) { return std::distance(inst_begin(H->F), inst_end(H->F)); }

// Follows the rules of LLVM's Sink pass, with no alias analysis: any later write holds a load back.
// Here and below, Out has room for every instruction of the function.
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
    bool IsWrittenLater = false;
    for (Instruction &I : reverse(*From)) {
      IsWrittenLater |= I.mayWriteToMemory();
      if (!mayMove(I) || (IsWrittenLater && I.mayReadFromMemory()))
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

// LLVM assumes the default rounding and denormal modes, but keeps arithmetic in order around these.
static bool setsFloatMode(const Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || !Call->getType()->isVoidTy())
    return false;
  auto *Assembly = dyn_cast<InlineAsm>(Call->getCalledOperand());
  StringRef Text = Assembly ? StringRef(Assembly->getAsmString()) : Call->getCalledOperand()->getName();
  return Text.contains("setreg") || Text.contains("_mode") || Text.starts_with("llvm.set.") ||
         Text.starts_with("llvm.reset.");
}

// The computations whose last input is loaded in an earlier block, each with that block. It is in
// the same loop and always leads to theirs, so they would run no more often there.
extern "C" size_t wavefit_hoistable(Host *H, Motion *Out) {
  struct Ready {
    DomTreeNode *At;
    bool IsLoaded;
  };
  if (H->F.size() == 1)
    return 0;
  DominatorTree &Tree = H->get<DominatorTreeAnalysis>();
  LoopInfo &Loops = H->get<LoopAnalysis>();
  DenseMap<const Instruction *, Ready> Earlier;
  size_t Count = 0;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&H->F)) {
    DomTreeNode *Here = Tree[Block];
    for (Instruction &I : *Block) {
      if (setsFloatMode(I))
        return 0;
      Ready Last{Tree.getRootNode(), false};
      for (Value *Operand : I.operands()) {
        auto *Input = dyn_cast<Instruction>(Operand);
        if (!Input || Last.At == Here || isa<PHINode>(I))
          continue;
        Ready Next = Earlier.lookup(Input);
        if (!Next.At)
          Next = {Tree[Input->getParent()], Input->mayReadFromMemory() || isConvergent(*Input)};
        // An invoke's result is not there before the end of its block.
        if (Input->isTerminator())
          Next = {Here, false};
        if (Next.At->getLevel() > Last.At->getLevel() || (Next.At == Last.At && Next.IsLoaded))
          Last = Next;
      }
      if (Last.At == Here || !mayMove(I) || I.mayReadFromMemory() || !isSafeToSpeculativelyExecute(&I))
        continue;
      BasicBlock *Home = Last.At->getBlock();
      if (Last.IsLoaded && (Loops.getLoopFor(Home) != Loops.getLoopFor(Block) ||
                            !H->get<PostDominatorTreeAnalysis>().dominates(Block, Home)))
        continue;
      Earlier[&I] = Last;
      if (Last.IsLoaded)
        Out[Count++] = {&I, Home};
    }
  }
  return Count;
}

// A call on the way may not return, so I may now run where it did not, and must promise nothing.
extern "C" void wavefit_hoist(Instruction *I, BasicBlock *To) {
  I->dropUBImplyingAttrsAndMetadata();
  I->moveBefore(*To, To->getTerminator()->getIterator());
}
