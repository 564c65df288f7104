// Puts the passes into LLVM's pipelines. What a pass name means is decided in src/options.rs.
#include "host.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" {
bool wavefit_accepts(Text Pass);
bool wavefit_run(Text Pass, Text Defaults, Host *H, Function *F);
bool wavefit_run_on_module(Text Pass, Text Defaults, ModuleHost *H, Module *M);
}

namespace {

// The same options as in wavefit<...>, for hosts that take no pipeline text.
struct Flags {
  cl::opt<unsigned> MaxElements{
      "wavefit-max-elements",
      cl::desc("The most elements of an array that wavefit keeps in registers")};
  cl::opt<bool> Deny{"wavefit-deny", cl::desc("Make an array left in memory an error")};
  cl::list<std::string> Skip{
      "wavefit-skip", cl::value_desc("symbol"),
      cl::desc("Keep wavefit out of this function and those it calls")};
  cl::opt<std::string> Tuning{"wavefit-tuning", cl::value_desc("file"),
                              cl::desc("Give kernels the settings that `wavefit tune` found")};
  cl::list<std::string> Keep{"wavefit-keep", cl::Hidden, cl::value_desc("symbol"),
                             cl::desc("A kernel that wavefit-isolate keeps")};
  cl::opt<std::string> Messages{"wavefit-messages", cl::Hidden, cl::value_desc("file"),
                                cl::desc("Append messages for the wavefit command to this file")};
  cl::opt<std::string> Frames{"wavefit-frames", cl::Hidden, cl::value_desc("file"),
                              cl::desc("As -wavefit-messages, but generate stock code")};

  StringRef messageFile() const { return Frames.empty() ? Messages : Frames; }

  std::string asParameters() const {
    std::string Parameters = Deny ? "deny;" : "";
    if (MaxElements.getNumOccurrences())
      Parameters += "max-elements=" + std::to_string(MaxElements);
    return Parameters;
  }
};

Flags &flags() {
  static Flags Registered;
  return Registered;
}

bool isSkipped(const Function &F) {
  if (flags().Skip.empty() && flags().Tuning.empty())
    return F.hasFnAttribute("wavefit-skip");
  SmallSetVector<const Function *, 8> Callers;
  Callers.insert(&F);
  for (size_t I = 0; I < Callers.size(); ++I) {
    if (is_contained(flags().Skip, Callers[I]->getName()) || Callers[I]->hasFnAttribute("wavefit-skip"))
      return true;
    for (const User *U : Callers[I]->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Callers.insert(Call->getFunction());
  }
  return false;
}

bool isOffLimits(const Function &F) {
  return !compat::isForGpu(*F.getParent()) || F.hasOptNone() || isSkipped(F);
}

bool runPass(StringRef Name, Function &F, FunctionAnalysisManager &Analyses) {
  if (isOffLimits(F))
    return false;
  Host H{F, Analyses};
  return wavefit_run(Text::of(Name), Text::of(flags().asParameters()), &H, &F);
}

struct WavefitPass : PassInfoMixin<WavefitPass> {
  std::string Name;

  explicit WavefitPass(StringRef Name) : Name(Name) {}
  static StringRef name() { return "wavefit"; }
  // Bisection and profile-guided skipping must not turn `deny` into a pass.
  static bool isRequired() { return true; }

  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) { OS << Name; }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    return runPass(Name, F, Analyses) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

// The one pass that needs the whole module, since it changes callers and callees together.
struct CallsPass : PassInfoMixin<CallsPass> {
  std::string Name;

  explicit CallsPass(std::string Name) : Name(std::move(Name)) {}
  static StringRef name() { return "wavefit-calls"; }
  static bool isRequired() { return true; }

  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) { OS << Name; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    ModuleHost H{Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), {}, {}};
    bool Changed = wavefit_run_on_module(Text::of(Name), Text::of(flags().asParameters()), &H, &M);
    return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

StringRef withoutParameters(StringRef Name) { return Name.split('<').first; }

struct IsolatePass : PassInfoMixin<IsolatePass> {
  bool WithSharers;

  explicit IsolatePass(bool WithSharers) : WithSharers(WithSharers) {}
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    isolate(M, flags().Keep, WithSharers);
    return PreservedAnalyses::none();
  }
};

struct TuningPass : PassInfoMixin<TuningPass> {
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (!compat::isForGpu(M))
      return PreservedAnalyses::all();
    // opt has put its -mcpu on each function by now.
    applyTuning(M, flags().Tuning);
    bindSwitches(M);
    return PreservedAnalyses::none();
  }
};

// For a code generator that is given IR which was tuned earlier.
struct SwitchBinder : ImmutablePass {
  static inline char ID = 0;

  SwitchBinder() : ImmutablePass(ID) {}
  StringRef getPassName() const override { return "wavefit: tuning"; }
  bool doInitialization(Module &M) override {
    bindSwitches(M);
    return false;
  }
};

void addToModule(ModulePassManager &Passes, StringRef Name) {
  if (withoutParameters(Name) == CallsPass::name())
    return Passes.addPass(CallsPass(Name.str()));
  if (withoutParameters(Name) == WavefitPass::name()) {
    if (!flags().Tuning.empty())
      Passes.addPass(TuningPass());
    StringRef Gate = Name.substr(Name.rfind("max-elements="));
    Gate = Gate.substr(0, Gate.find_first_of(";>"));
    Passes.addPass(CallsPass(CallsPass::name().str() + (Gate.empty() ? "" : "<" + Gate.str() + ">")));
  }
  Passes.addPass(createModuleToFunctionPassAdaptor(WavefitPass(Name)));
}

// The code generator still runs on the legacy pass manager, so this brings its own analyses.
struct LatePasses : FunctionPass {
  static inline char ID = 0;
  PassBuilder Builder;
  FunctionAnalysisManager Analyses;

  explicit LatePasses(TargetMachine &TM) : FunctionPass(ID), Builder(&TM) {
    Builder.registerFunctionAnalyses(Analyses);
  }
  StringRef getPassName() const override { return "wavefit: late passes"; }
  // It does not claim to preserve the CFG: some versions would then keep a stale uniformity analysis.

  bool runOnFunction(Function &F) override {
    bool Changed = runPass("wavefit-recompute", F, Analyses);
    Changed |= runPass("wavefit-inbounds<late>", F, Analyses);
    Analyses.clear();
    return Changed;
  }
};

void addToCodeGenerator(TargetMachine &TM, PassManagerBase &Passes, TargetPassConfig *Config) {
  if (!TM.getTargetTriple().isAMDGCN())
    return;
  if (!flags().messageFile().empty())
    addFrameWriter(*Config);
  if (!flags().Frames.empty() || TM.getOptLevel() == CodeGenOptLevel::None)
    return;
  Passes.add(new SwitchBinder);
  // After loop strength reduction and CodeGenPrepare, which both drop inbounds.
  if (auto *Last = PassRegistry::getPassRegistry()->getPassInfo(
          StringRef("amdgpu-late-codegenprepare")))
    Config->insertPass(Last->getTypeInfo(), new LatePasses(TM));
}

} // namespace

extern "C" {

void wavefit_load() {
  flags();
  compat::hookCodeGenerator(addToCodeGenerator);
}

void wavefit_register(PassBuilder *Builder) {
  using Nested = ArrayRef<PassBuilder::PipelineElement>;
  Builder->registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &Passes, Nested) {
    bool Ours = wavefit_accepts(Text::of(Name)) && withoutParameters(Name) != CallsPass::name();
    if (Ours)
      Passes.addPass(WavefitPass(Name));
    return Ours;
  });
  Builder->registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, Nested) {
    bool Ours = wavefit_accepts(Text::of(Name));
    if (Ours)
      addToModule(Passes, Name);
    return Ours;
  });
  Builder->registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, Nested) {
    bool WithSharers = Name.consume_back("<sharers>");
    if (Name == "wavefit-isolate")
      Passes.addPass(IsolatePass(WithSharers));
    return Name == "wavefit-isolate";
  });

  auto Add = [](StringRef Name) {
    return [Name](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
      if (Level != OptimizationLevel::O0)
        addToModule(Passes, Name);
    };
  };
  Builder->registerPipelineStartEPCallback(Add("wavefit-gate"));
  Builder->registerOptimizerLastEPCallback(Add("wavefit"));
  Builder->registerFullLinkTimeOptimizationEarlyEPCallback(Add("wavefit-gate"));
  Builder->registerFullLinkTimeOptimizationLastEPCallback(Add("wavefit"));
}

bool wavefit_is_off_limits(Function *F) { return isOffLimits(*F); }

Text wavefit_message_file() { return Text::of(flags().messageFile()); }

[[noreturn]] void wavefit_abort(Text Message) { compat::stop(Message.ref()); }
}
