// The hash by which a tuning file knows a kernel. Stored files hold it, so it must never change.
#include "host.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

// LLVM's StructuralHash would do, but it sees the names that a build with debug info gives.
extern "C" uint64_t wavefit_fingerprint(const Function &Kernel) {
  std::vector<uint64_t> Words;
  for (const char *Bound : {"amdgpu-flat-work-group-size", "amdgpu-num-vgpr"})
    Words.push_back(xxh3_64bits(Kernel.getFnAttribute(Bound).getValueAsString()));
  SmallSetVector<const Function *, 8> Reached;
  Reached.insert(&Kernel);
  for (size_t At = 0; At < Reached.size(); At++) {
    DenseMap<const Value *, uint64_t> Numbers;
    for (const Argument &Each : Reached[At]->args())
      Numbers.insert({&Each, Numbers.size() + 1});
    for (const Instruction &I : instructions(*Reached[At])) {
      Numbers.insert({&I, Numbers.size() + 1});
      Words.insert(Words.end(), {I.getOpcode(), I.getType()->getTypeID(), I.getType()->getScalarSizeInBits()});
      if (auto *Compare = dyn_cast<CmpInst>(&I))
        Words.push_back(Compare->getPredicate());
      for (const Value *Operand : I.operands()) {
        if (auto *Integer = dyn_cast<ConstantInt>(Operand))
          Words.push_back(Integer->getValue().getRawData()[0]);
        else if (auto *Real = dyn_cast<ConstantFP>(Operand))
          Words.push_back(Real->getValue().bitcastToAPInt().getRawData()[0]);
        else if (auto *Callee = dyn_cast<Function>(Operand); Callee && Callee->isDeclaration())
          Words.push_back(xxh3_64bits(Callee->getName()));
        else if (Callee)
          Reached.insert(Callee);
        else
          Words.push_back(Numbers.lookup(Operand));
      }
    }
  }
  return xxh3_64bits(ArrayRef(reinterpret_cast<const uint8_t *>(Words.data()), 8 * Words.size()));
}
