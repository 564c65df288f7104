// LLVM's editing utilities that its C API lacks.
#include "host.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

// These intrinsics must stay in the entry block or a loop's header, so they move above a split.
static BasicBlock::iterator splitPoint(Instruction *Before) {
  for (Instruction &I : make_range(Before->getIterator(), Before->getParent()->end()))
    if (auto *Control = dyn_cast<ConvergenceControlInst>(&I); Control && !Control->isAnchor()) {
      Control->moveBefore(*Before->getParent(), Before->getIterator());
      break;
    }
  return Before->getIterator();
}

// For each freeze, LLVM's simplifiers look at every block that dominates it, and for each compare
// at every branch on the same value. That is quadratic in a long chain of blocks. So below this
// depth in the dominator tree, freezes and branch conditions are opaque calls during the clean-up.
constexpr unsigned MaxVisibleDepth = 128;
constexpr StringLiteral HiddenFreeze = "wavefit.freeze", HiddenValue = "wavefit.value";

static Value *hide(StringRef Kind, Value *V, Instruction *Before) {
  auto *Signature = FunctionType::get(V->getType(), {V->getType()}, /*isVarArg=*/false);
  auto *Opaque = InlineAsm::get(Signature, Kind, "=v,v", /*hasSideEffects=*/false);
  auto *Call = CallInst::Create(Opaque, {V}, "", Before->getIterator());
  Call->setDebugLoc(Before->getDebugLoc());
  Call->setDoesNotAccessMemory();
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

static void hideDeepCode(Host &H) {
  DominatorTree &Tree = H.get<DominatorTreeAnalysis>();
  for (Instruction &I : make_early_inc_range(instructions(H.F))) {
    DomTreeNode *Node = Tree[I.getParent()];
    if (!Node || Node->getLevel() <= MaxVisibleDepth)
      continue;
    if (isa<FreezeInst>(I)) {
      I.replaceAllUsesWith(hide(HiddenFreeze, I.getOperand(0), &I));
      I.eraseFromParent();
    } else if (auto *Branch = dyn_cast<BranchInst>(&I); Branch && Branch->isConditional()) {
      Branch->setCondition(hide(HiddenValue, Branch->getCondition(), Branch));
    }
  }
}

// instcombine would otherwise rearrange arithmetic that stock leaves as it is, and so change its rounding.
static void hideArithmetic(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (I.getType()->isFPOrFPVectorTy() && isa<BinaryOperator, IntrinsicInst>(I) && !I.isTerminator()) {
      Value *Hidden = hide(HiddenValue, &I, I.getNextNode());
      I.replaceUsesWithIf(Hidden, [&](Use &U) { return U.getUser() != Hidden; });
    }
}

static void reveal(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (!Call || !Call->isInlineAsm())
      continue;
    StringRef Kind = cast<InlineAsm>(Call->getCalledOperand())->getAsmString();
    if (Kind != HiddenFreeze && Kind != HiddenValue)
      continue;
    Value *Original = Call->getArgOperand(0);
    if (Kind == HiddenFreeze) {
      auto *Freeze = new FreezeInst(Original, "", Call->getIterator());
      Freeze->setDebugLoc(Call->getDebugLoc());
      Original = Freeze;
    }
    Call->replaceAllUsesWith(Original);
    Call->eraseFromParent();
  }
}

struct Pair {
  Value *First, *Second;
};

extern "C" {

void wavefit_forget_analyses(Host *H) { H->Analyses.invalidate(H->F, PreservedAnalyses::none()); }

void wavefit_merge_repeats(Host *H) {
  wavefit_forget_analyses(H);
  EarlyCSEPass().run(H->F, H->Analyses);
  wavefit_forget_analyses(H);
}

void wavefit_clean_up(Host *H) {
  wavefit_forget_analyses(H);
  hideDeepCode(*H);
  hideArithmetic(H->F);
  FunctionPassManager Passes;
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(InstCombinePass());
  Passes.addPass(ADCEPass());
  Passes.run(H->F, H->Analyses);
  reveal(H->F);
  wavefit_forget_analyses(H);
}

// Returns the terminators of the two arms.
Pair wavefit_split_if_else(Value *Condition, Instruction *Before) {
  Instruction *Then, *Else;
  SplitBlockAndInsertIfThenElse(Condition, splitPoint(Before), &Then, &Else);
  return {Then, Else};
}

// If Runs holds, runs a new body Count times. Returns the place for its code, and the counter.
Pair wavefit_split_loop(Value *Runs, Value *Count, Instruction *Before) {
  Instruction *Guarded = SplitBlockAndInsertIfThen(Runs, splitPoint(Before), /*Unreachable=*/false);
  auto [Body, Counter] = compat::insertLoop(Count, Guarded);
  return {Body, Counter};
}

void wavefit_move_before(Instruction *I, Instruction *Before) {
  I->moveBefore(*Before->getParent(), Before->getIterator());
}

void wavefit_erase_if_dead(Value *V) { RecursivelyDeleteTriviallyDeadInstructions(V); }

// A debugger must say "optimized out" rather than show what the last constant store left.
void wavefit_forget_variable(AllocaInst *Alloca) {
  at::deleteAssignmentMarkers(Alloca);
  for (DbgVariableRecord *Record : compat::debugRecords(Alloca))
    Record->eraseFromParent();
}
}
