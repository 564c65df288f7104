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

extern "C" {

void wavefit_forget_analyses(Host *H) { H->Analyses.invalidate(H->F, PreservedAnalyses::none()); }

void wavefit_promote_to_ssa(Host *H, AllocaInst *const *Allocas, size_t Count) {
  wavefit_forget_analyses(H);
  PromoteMemToReg({Allocas, Count}, H->get<DominatorTreeAnalysis>());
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

// Then and Else become the terminators of the two arms.
void wavefit_split_if_else(Value *Condition, Instruction *Before, Instruction **Then,
                           Instruction **Else) {
  SplitBlockAndInsertIfThenElse(Condition, splitPoint(Before), Then, Else);
}

Instruction *wavefit_split_if(Value *Condition, Instruction *Before) {
  return SplitBlockAndInsertIfThen(Condition, splitPoint(Before), /*Unreachable=*/false);
}

// Runs a new body Count times, at least once. Returns the place for the body's code.
Instruction *wavefit_split_loop(Value *Count, Instruction *Before, Value **Counter) {
  auto [Body, Variable] = SplitBlockAndInsertSimpleForLoop(Count, Before->getIterator());
  *Counter = Variable;
  return Body;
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
