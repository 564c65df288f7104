// Questions for LLVM's analyses that its C API cannot ask.
#include "host.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

struct IntegerFacts {
  int64_t Min, Max;
  uint64_t Zeros, Ones;
};

extern "C" {

// What holds for an integer of at most 64 bits whenever At runs.
IntegerFacts wavefit_integer_facts(Host *H, Value *V, Instruction *At) {
  KnownBits Bits =
      compat::knownBits(V, H->get<AssumptionAnalysis>(), At, H->get<DominatorTreeAnalysis>());
  if (Bits.hasConflict())
    Bits.resetAll();
  ScalarEvolution &Evolution = H->get<ScalarEvolutionAnalysis>();
  ConstantRange Range =
      H->get<LazyValueAnalysis>()
          .getConstantRange(V, At, /*UndefAllowed=*/false)
          .intersectWith(ConstantRange::fromKnownBits(Bits, true), ConstantRange::Signed)
          .intersectWith(Evolution.getSignedRange(Evolution.getSCEV(V)), ConstantRange::Signed);
  if (Range.isEmptySet())
    Range = ConstantRange::getFull(Range.getBitWidth());
  return {Range.getSignedMin().getSExtValue(), Range.getSignedMax().getSExtValue(),
          Bits.Zero.getZExtValue(), Bits.One.getZExtValue()};
}

Constant *wavefit_fold(Instruction *I, Slice<Constant *> Operands) {
  return ConstantFoldInstOperands(I, Operands.ref(), I->getDataLayout());
}

bool wavefit_is_divergent(Host *H, Value *V) {
  return H->get<UniformityInfoAnalysis>().isDivergent(V);
}

// A uniform value is divergent where it is used after a loop that lanes leave at different times.
bool wavefit_is_divergent_use(Host *H, Instruction *User, unsigned Operand) {
  return H->get<UniformityInfoAnalysis>().isDivergentUse(User->getOperandUse(Operand));
}

bool wavefit_dominates(Host *H, Value *Definition, Instruction *User) {
  return H->get<DominatorTreeAnalysis>().dominates(Definition, User);
}

bool wavefit_block_dominates(Host *H, BasicBlock *A, BasicBlock *B) {
  return H->get<DominatorTreeAnalysis>().dominates(A, B);
}

bool wavefit_post_dominates(Host *H, BasicBlock *A, BasicBlock *B) {
  return H->get<PostDominatorTreeAnalysis>().dominates(A, B);
}

bool wavefit_is_for_gpu(Host *H) { return compat::isForGpu(*H->F.getParent()); }

// Out has room for every block of the function.
size_t wavefit_reverse_post_order(Host *H, BasicBlock **Out) {
  ReversePostOrderTraversal<Function *> Order(&H->F);
  return std::copy(Order.begin(), Order.end(), Out) - Out;
}

// The header of the innermost loop around Block; with Outer, of the loop around that one.
BasicBlock *wavefit_loop_header(Host *H, BasicBlock *Block, bool Outer) {
  Loop *L = H->get<LoopAnalysis>().getLoopFor(Block);
  if (L && Outer)
    L = L->getParentLoop();
  return L ? L->getHeader() : nullptr;
}

bool wavefit_always_continues(Instruction *I) {
  return isGuaranteedToTransferExecutionToSuccessor(I);
}

bool wavefit_may_be_undef(Value *V) { return !isGuaranteedNotToBeUndef(V); }

uint64_t wavefit_dereferenceable_bytes(Host *H, Value *Pointer) {
  if (auto *Alloca = dyn_cast<AllocaInst>(Pointer))
    if (auto Size = Alloca->getAllocationSize(H->F.getDataLayout()))
      return Size->getKnownMinValue();
  bool CanBeNull, CanBeFreed;
  uint64_t Bytes =
      Pointer->getPointerDereferenceableBytes(H->F.getDataLayout(), CanBeNull, CanBeFreed);
  return CanBeNull ? 0 : Bytes;
}

unsigned wavefit_index_bits(Host *H, Type *Pointer) {
  return H->F.getDataLayout().getIndexTypeSizeInBits(Pointer);
}
}
