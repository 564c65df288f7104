// Where things stand in the source, and the loop hint that `#pragma unroll` leaves.
#include "host.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Path.h"

using namespace llvm;

static std::string place(const DIFile *File, unsigned Line, unsigned Column) {
  if (!File || !Line)
    return "";
  SmallString<128> Path(sys::path::is_absolute(File->getFilename()) ? "" : File->getDirectory());
  sys::path::append(Path, File->getFilename());
  return (Path + ":" + Twine(Line) + ":" + Twine(Column)).str();
}

std::string placeOf(const DILocation *Where) {
  return Where ? place(Where->getFile(), Where->getLine(), Where->getColumn()) : "";
}

std::string placeOf(const Function &F) {
  DISubprogram *Source = F.getSubprogram();
  return Source ? place(Source->getFile(), Source->getLine(), 0) : "";
}

static Loop &loopOf(Host *H, BasicBlock *Header) {
  return *H->get<LoopAnalysis>().getLoopFor(Header);
}

// The caller frees each string with LLVMDisposeMessage.
extern "C" {

// An alloca's place is that of its variable's debug record.
char *wavefit_place(Instruction *I) {
  SmallVector<DbgVariableRecord *> Records;
  if (isa<AllocaInst>(I))
    findDbgUsers(I, Records);
  for (DbgVariableRecord *Record : Records)
    if (!Record->isDbgValue()) {
      DILocalVariable *Variable = Record->getVariable();
      return strdup(place(Variable->getFile(), Variable->getLine(), 0).c_str());
    }
  return strdup(placeOf(I->getDebugLoc()).c_str());
}

char *wavefit_loop_place(Host *H, BasicBlock *Header) {
  return strdup(placeOf(loopOf(H, Header).getStartLoc()).c_str());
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
