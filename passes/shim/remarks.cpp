// LLVM's optimization remarks, and the source variables that they name.
#include "host.h"

#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LLVMRemarkStreamer.h"

using namespace llvm;

enum class Severity : int { Passed, Missed, Analysis, Warning, Error };

struct RemarkPart {
  Text Key, Value;
};

extern "C" {

bool wavefit_wants_remarks(Host *H, const char *Pass) {
  return OptimizationRemarkEmitter::allowExtraAnalysis(H->F, Pass);
}

void wavefit_remark(Host *H, Severity Level, const char *Pass, Text Name, Instruction *At,
                    Slice<RemarkPart> Parts) {
  LLVMContext &Context = H->F.getContext();
  DiagnosticLocation Where = At->getDebugLoc() ? DiagnosticLocation(At->getDebugLoc())
                                               : DiagnosticLocation(H->F.getSubprogram());
  auto Emit = [&](auto Remark) {
    for (const RemarkPart &Part : Parts.ref())
      Remark << ore::NV(Part.Key.ref(), Part.Value.ref());
    if (Level != Severity::Error)
      return Context.diagnose(Remark);
    // No remark can be an error, so the record and the diagnostic go separately.
    if (LLVMRemarkStreamer *Records = Context.getLLVMRemarkStreamer())
      Records->emit(Remark);
    Context.diagnose(DiagnosticInfoUnsupported(H->F, Remark.getMsg(), Where, DS_Error));
  };
  switch (Level) {
  case Severity::Passed:
    return Emit(OptimizationRemark(Pass, Name.ref(), Where, At->getParent()));
  case Severity::Missed:
    return Emit(OptimizationRemarkMissed(Pass, Name.ref(), Where, At->getParent()));
  case Severity::Analysis:
    return Emit(OptimizationRemarkAnalysis(Pass, Name.ref(), Where, At->getParent()));
  case Severity::Warning:
  case Severity::Error:
    return Emit(DiagnosticInfoOptimizationFailure(Pass, Name.ref(), Where, At->getParent()));
  }
}

// A warning about a whole function, which no -W flag turns off.
void wavefit_warn(Function &F, Text Message) {
  F.getContext().diagnose(DiagnosticInfoUnsupported(F, Message.ref(), F.getSubprogram(), DS_Warning));
}

// The largest variable that V holds, or holds a part of.
bool wavefit_source_variable(Value *V, Text &Name, uint64_t &Size) {
  DILocalVariable *Largest = nullptr;
  auto Bits = [](DILocalVariable *Variable) { return Variable->getSizeInBits().value_or(0); };
  for (DbgVariableRecord *Record : compat::debugRecords(V)) {
    // A pointer variable that holds an alloca's address is not the alloca's variable.
    if (isa<AllocaInst>(V) && Record->isDbgValue() && !Record->getExpression()->startsWithDeref())
      continue;
    if (!Largest || Bits(Record->getVariable()) > Bits(Largest))
      Largest = Record->getVariable();
  }
  if (!Largest)
    return false;
  Name = Text::of(Largest->getName());
  Size = Bits(Largest);
  return true;
}

// The one array, struct or vector of this size that is in scope at At, if there is just one.
Text wavefit_variable_in_scope(Instruction *At, uint64_t Bytes) {
  SmallPtrSet<const DILocalVariable *, 2> Fitting;
  for (const DILocation *Where = At->getDebugLoc(); Where; Where = Where->getInlinedAt())
    for (const DIScope *Scope = Where->getScope(); isa_and_nonnull<DILocalScope>(Scope);
         Scope = Scope->getScope())
      for (const DINode *Node : Where->getScope()->getSubprogram()->getRetainedNodes())
        if (auto *Variable = dyn_cast<DILocalVariable>(Node))
          if (Variable->getScope() == Scope && Variable->getSizeInBits() == 8 * Bytes &&
              isa_and_nonnull<DICompositeType>(Variable->getType()))
            Fitting.insert(Variable);
  return Text::of(Fitting.size() == 1 ? (*Fitting.begin())->getName() : "");
}

// The caller frees the result with LLVMDisposeMessage.
char *wavefit_demangle(Text Symbol) {
  std::string Name;
  if (!nonMicrosoftDemangle(Symbol.ref(), Name, /*CanHaveLeadingDot=*/true, /*ParseParams=*/false))
    Name = Symbol.ref();
  return strdup(Name.c_str());
}
}
