// Gives each kernel the settings of a tuning file, and binds the code generator's switches to it.
#include "host.h"

#include "llvm-c/Core.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

// src/llvm/tuning.rs mirrors this.
struct TunedKernel {
  Function *F;
  Text Name, Processor, Version;
  uint64_t Fingerprint;
  void (*SetAttribute)(Function *, Text, Text);
  void (*Warn)(Function *, Text);
};

extern "C" void wavefit_tune(Text File, const TunedKernel *Kernel);

namespace {

constexpr char SkippedPasses[] = "wavefit-skip-passes", Options[] = "wavefit-options";

// LLVM's StructuralHash would do, but it sees the names that a build with debug info gives.
uint64_t fingerprint(const Function &Kernel) {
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

// Each optional pass of the code generator asks the gate before it runs on a function. That is
// where a pass is skipped, and where global options are given the values for that function.
class Switchboard : public OptPassGate {
  struct Switches {
    std::string Skipped, Options;
  };
  StringMap<Switches> ByKernel;
  OptPassGate &Before;
  mutable const Switches *Current = nullptr;
  mutable std::vector<std::pair<cl::opt<bool> *, bool>> Changed;

  void enter(const Switches *Next) const {
    if (Next == Current)
      return;
    for (auto [Option, Old] : reverse(Changed))
      Option->setValue(Old);
    Changed.clear();
    if (!(Current = Next))
      return;
    for (StringRef Each : split(Next->Options, ',')) {
      auto [Name, Value] = Each.ltrim('-').split('=');
      // Only these are known to be of that type.
      bool IsOurs = is_contained({"amdgpu-use-amdgpu-trackers", "misched-cluster", "sink-insts-to-avoid-spills"}, Name);
      if (auto *Option = static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(Name)); IsOurs && Option) {
        Changed.push_back({Option, Option->getValue()});
        Option->setValue(Value == "true");
      }
    }
  }

  bool decide(StringRef Pass, StringRef Unit) const {
    // A pass over a loop does not name its function, but one over the function has run before it.
    if (StringRef Name = Unit; Name.consume_front("function (") && Name.consume_back(")")) {
      auto Found = ByKernel.find(Name);
      enter(Found == ByKernel.end() ? nullptr : &Found->second);
    }
    if (Current && is_contained(split(Current->Skipped, ','), Pass))
      return false;
    return !Before.isEnabled() || Before.shouldRunPass(Pass, Unit);
  }

public:
  Switchboard(Module &M) : Before(M.getContext().getOptPassGate()) {
    for (Function &F : M)
      if (F.hasFnAttribute(SkippedPasses) || F.hasFnAttribute(Options))
        ByKernel[F.getName()] = {F.getFnAttribute(SkippedPasses).getValueAsString().str(),
                                 F.getFnAttribute(Options).getValueAsString().str()};
  }
  bool isEnabled() const override { return !ByKernel.empty(); }
  // Which of these overrides depends on the version of LLVM.
  bool shouldRunPass(StringRef Pass, StringRef Unit) { return decide(Pass, Unit); }
  bool shouldRunPass(StringRef Pass, StringRef Unit) const { return decide(Pass, Unit); }
};

} // namespace

void bindSwitches(Module &M) {
  // A second board over the first would save the first one's values as the defaults.
  static thread_local OptPassGate *Installed;
  if (&M.getContext().getOptPassGate() == Installed)
    return;
  auto Board = std::make_unique<Switchboard>(M);
  // The context does not own its gate, and uses it to the end.
  if (Board->isEnabled())
    M.getContext().setOptPassGate(*(Installed = Board.release()));
}

void applyTuning(Module &M, StringRef File) {
  unsigned Major, Minor, Patch;
  LLVMGetVersion(&Major, &Minor, &Patch);
  std::string Version = utostr(Major) + "." + utostr(Minor) + "." + utostr(Patch);
  auto SetAttribute = [](Function *F, Text Key, Text Value) { F->addFnAttr(Key.ref(), Value.ref()); };
  auto Warn = [](Function *F, Text Message) {
    F->getContext().diagnose(DiagnosticInfoUnsupported(*F, Message.ref(), F->getSubprogram(), DS_Warning));
  };
  for (Function &F : M) {
    if (F.isDeclaration() || F.getCallingConv() != CallingConv::AMDGPU_KERNEL)
      continue;
    StringRef Own = F.getFnAttribute("target-cpu").getValueAsString();
    TunedKernel Kernel{&F, Text::of(F.getName()), Text::of(Own), Text::of(Version),
                       fingerprint(F), SetAttribute, Warn};
    wavefit_tune(Text::of(File), &Kernel);
  }
}
