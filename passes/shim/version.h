// The calls whose spelling differs between versions. What each version can do is in amdgpu/src/llvm.rs.
#pragma once

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#if LLVM_VERSION_MAJOR >= 21
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#endif

namespace llvm {
class TargetMachine;
class TargetPassConfig;
namespace legacy {
class PassManagerBase;
}
} // namespace llvm

namespace compat {
using namespace llvm;

using CodeGeneratorHook = void(TargetMachine &, legacy::PassManagerBase &, TargetPassConfig *);

#if LLVM_VERSION_MAJOR >= 21

inline void hookCodeGenerator(CodeGeneratorHook *Hook) {
  // Never destroyed: the host's list of callbacks may be gone first at exit.
  new RegisterTargetPassConfigCallback(Hook);
}

inline bool isForGpu(const Module &M) { return M.getTargetTriple().isAMDGCN(); }

inline KnownBits knownBits(Value *V, AssumptionCache &Assumed, Instruction *At, DominatorTree &Tree) {
  return computeKnownBits(V, At->getDataLayout(), &Assumed, At, &Tree);
}

#else

// A plugin cannot add to these code generators: there is no late run, and no frames are sent.
inline void hookCodeGenerator(CodeGeneratorHook *) {}

inline bool isForGpu(const Module &M) { return Triple(M.getTargetTriple()).isAMDGCN(); }

inline KnownBits knownBits(Value *V, AssumptionCache &Assumed, Instruction *At, DominatorTree &Tree) {
  return computeKnownBits(V, At->getDataLayout(), /*Depth=*/0, &Assumed, At, &Tree);
}

#endif

inline SmallVector<DbgVariableRecord *> debugRecords(Value *V) {
  SmallVector<DbgVariableRecord *> Records;
#if LLVM_VERSION_MAJOR >= 22
  findDbgUsers(V, Records);
#else
  // While passes run, debug intrinsics have been turned into records.
  SmallVector<DbgVariableIntrinsic *> Intrinsics;
  findDbgUsers(Intrinsics, V, &Records);
#endif
  return Records;
}

inline std::pair<Instruction *, Value *> insertLoop(Value *Count, Instruction *Before) {
#if LLVM_VERSION_MAJOR >= 20
  return SplitBlockAndInsertSimpleForLoop(Count, Before->getIterator());
#else
  return SplitBlockAndInsertSimpleForLoop(Count, Before);
#endif
}

// The alloca whose whole lifetime a marker starts or ends. Before LLVM 22 a marker takes a size
// and any pointer, so there may be none.
inline AllocaInst *markedAlloca(CallInst &Marker) {
#if LLVM_VERSION_MAJOR >= 22
  return dyn_cast<AllocaInst>(Marker.getArgOperand(0));
#else
  auto *Alloca = dyn_cast<AllocaInst>(Marker.getArgOperand(1));
  auto *Size = cast<ConstantInt>(Marker.getArgOperand(0));
  if (!Alloca || Size->isMinusOne())
    return Alloca;
  auto Whole = Alloca->getAllocationSize(Marker.getDataLayout());
  return Whole && !Whole->isScalable() && Size->uge(Whole->getFixedValue()) ? Alloca : nullptr;
#endif
}

} // namespace compat
