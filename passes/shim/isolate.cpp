// wavefit-isolate: drops the bodies of the functions that some kernels do not need. Unlike
// llvm-extract or internalize, it leaves all linkage alone, so what stays compiles as it did.
#include "host.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

// Whether the optimizer treats a global differently when some of its users are gone.
static bool dependsOnUsers(const Constant &C) {
  if (auto *F = dyn_cast<Function>(&C))
    return !F->isDeclaration();
  if (auto *Variable = dyn_cast<GlobalVariable>(&C))
    return Variable->hasLocalLinkage() && !Variable->isConstant();
  return isa<ConstantExpr>(C) && dependsOnUsers(*cast<Constant>(C.getOperand(0)));
}

// With WithSharers, functions that share a callee or a private global with what stays, stay too.
extern "C" void wavefit_isolate(Module &M, Slice<Function *> Kernels, bool WithSharers) {
  SetVector<Constant *> Needed;
  auto NeedOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<Constant>(Operand) && !isa<ConstantData>(Operand))
        Needed.insert(cast<Constant>(Operand));
  };
  for (GlobalValue &Global : M.global_values())
    if (isa<GlobalAlias>(Global) || is_contained(Kernels.ref(), &Global))
      Needed.insert(&Global);
  for (size_t I = 0; I < Needed.size(); ++I) {
    Constant *C = Needed[I];
    NeedOperands(*C);
    if (auto *F = dyn_cast<Function>(C))
      for (Instruction &Inst : instructions(F))
        NeedOperands(Inst);
    if (!WithSharers || !dependsOnUsers(*C))
      continue;
    for (User *U : C->users())
      if (auto *Inst = dyn_cast<Instruction>(U))
        Needed.insert(Inst->getFunction());
      else if (auto *Expression = dyn_cast<ConstantExpr>(U))
        Needed.insert(Expression);
  }
  for (Function &F : M)
    if (!F.isDeclaration() && !Needed.contains(&F)) {
      F.deleteBody();
      F.setComdat(nullptr);
    }
}
