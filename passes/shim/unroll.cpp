// Has LLVM's unroller unroll chosen loops.
#include "host.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

extern "C" bool wavefit_may_unroll(Host *H, BasicBlock *Header) {
  Loop *L = H->get<LoopAnalysis>().getLoopFor(Header);
  return L->getNumBlocks() == 1 && hasUnrollTransformation(L) == TM_Unspecified;
}

extern "C" void wavefit_unroll(Host *H, Slice<BasicBlock *> Headers, unsigned Count) {
  for (BasicBlock *Header : Headers.ref())
    addStringMetadataToLoop(H->get<LoopAnalysis>().getLoopFor(Header), "llvm.loop.unroll.count", Count);
  LoopUnrollPass(LoopUnrollOptions(/*OptLevel=*/2, /*OnlyWhenForced=*/true)).run(H->F, H->Analyses);
  H->Analyses.invalidate(H->F, PreservedAnalyses::none());
}
