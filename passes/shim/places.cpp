// Where things stand in the source, and the loop hint that `#pragma unroll` leaves.
#include "host.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

static Place place(const DIFile *File, unsigned Line, unsigned Column) {
  if (!File)
    return {};
  return {Text::of(File->getDirectory()), Text::of(File->getFilename()), Line, Column};
}

extern "C" bool wavefit_is_library(Text File);

Place placeOf(const DILocation *Where) {
  auto IsLibrary = [](const DILocation *At) {
    return wavefit_is_library(Text::of((At->getDirectory() + "/" + At->getFilename()).str()));
  };
  while (Where && Where->getInlinedAt() && IsLibrary(Where))
    Where = Where->getInlinedAt();
  return Where ? place(Where->getFile(), Where->getLine(), Where->getColumn()) : Place{};
}

Place placeOf(const Function &F) {
  DISubprogram *Source = F.getSubprogram();
  return Source ? place(Source->getFile(), Source->getLine(), 0) : Place{};
}

static Loop &loopOf(Host *H, BasicBlock *Header) {
  return *H->get<LoopAnalysis>().getLoopFor(Header);
}

extern "C" {

// An alloca's place is that of its variable's debug record.
Place wavefit_place(Instruction *I) {
  SmallVector<DbgVariableRecord *> Records;
  if (isa<AllocaInst>(I))
    Records = compat::debugRecords(I);
  for (DbgVariableRecord *Record : Records)
    if (!Record->isDbgValue()) {
      DILocalVariable *Variable = Record->getVariable();
      return place(Variable->getFile(), Variable->getLine(), 0);
    }
  return placeOf(I->getDebugLoc());
}

// Where LLVM puts a remark about this instruction.
Place wavefit_remark_place(Instruction *At) {
  DISubprogram *Source = At->getFunction()->getSubprogram();
  if (At->getDebugLoc() || !Source)
    return placeOf(At->getDebugLoc());
  return place(Source->getFile(), Source->getScopeLine(), 0);
}

Place wavefit_loop_place(Host *H, BasicBlock *Header) {
  return placeOf(loopOf(H, Header).getStartLoc());
}

// 0 if no bound is known.
unsigned wavefit_max_trips(Host *H, BasicBlock *Header) {
  return H->get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(&loopOf(H, Header));
}

void wavefit_ask_to_unroll(Host *H, BasicBlock *Header) {
  LLVMContext &Context = Header->getContext();
  Loop &L = loopOf(H, Header);
  MDNode *Hint = MDNode::get(Context, MDString::get(Context, "llvm.loop.unroll.enable"));
  L.setLoopID(makePostTransformationMetadata(Context, L.getLoopID(), {"llvm.loop.unroll."}, Hint));
}
}
