// LLVM's editing utilities that its C API lacks.
#include "host.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

// These intrinsics must stay in the entry block or a loop's header, so they move above a split.
static BasicBlock::iterator splitPoint(Instruction *Before) {
  for (Instruction &I : make_range(Before->getIterator(), Before->getParent()->end()))
    if (auto *Control = dyn_cast<ConvergenceControlInst>(&I); Control && !Control->isAnchor()) {
      Control->moveBefore(Before->getIterator());
      break;
    }
  return Before->getIterator();
}

struct Pair {
  Value *First, *Second;
};

extern "C" {

void wavefit_forget_analyses(Host *H) { H->Analyses.invalidate(H->F, PreservedAnalyses::none()); }

void wavefit_promote_to_ssa(Host *H, Slice<AllocaInst *> Allocas) {
  PromoteMemToReg(Allocas.ref(), H->get<DominatorTreeAnalysis>());
  wavefit_forget_analyses(H);
}

void wavefit_clean_up(Host *H) {
  wavefit_forget_analyses(H);
  FunctionPassManager Passes;
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(InstCombinePass());
  Passes.addPass(ADCEPass());
  Passes.run(H->F, H->Analyses);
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
  auto [Body, Counter] = SplitBlockAndInsertSimpleForLoop(Count, Guarded->getIterator());
  return {Body, Counter};
}

void wavefit_move_before(Instruction *I, Instruction *Before) {
  I->moveBefore(Before->getIterator());
}

void wavefit_erase_if_dead(Value *V) { RecursivelyDeleteTriviallyDeadInstructions(V); }

// A debugger must say "optimized out" rather than show what the last constant store left.
void wavefit_forget_variable(AllocaInst *Alloca) {
  at::deleteAssignmentMarkers(Alloca);
  SmallVector<DbgVariableRecord *> Records;
  findDbgUsers(Alloca, Records);
  for (DbgVariableRecord *Record : Records)
    Record->eraseFromParent();
}
}
