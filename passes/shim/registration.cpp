// Connects LLVM's pipelines and command line to src/entry.rs, which decides what runs, and when.
#include "host.h"

#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/InitializePasses.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" {
bool wavefit_is_function_pass(Text Pass);
bool wavefit_add_to_module(ModulePassManager *Passes, Text Pass);
void wavefit_extend_optimizer(ModulePassManager *Passes, bool AtEnd);
bool wavefit_watches_frames();
bool wavefit_changes_code_generator();
bool wavefit_run(Text Pass, Host *H, Function *F);
bool wavefit_run_late(Host *H, Function *F);
bool wavefit_run_on_module(Text Pass, ModuleHost *H, Module *M);
bool wavefit_bind_switches(Module *M);
bool wavefit_may_run(Text Pass, Text Unit);
}

namespace {

template <typename Derived> struct NamedPass : PassInfoMixin<Derived> {
  std::string Name;

  static StringRef name() { return "wavefit"; }
  // Bisection and profile-guided skipping must not turn `deny` into a pass.
  static bool isRequired() { return true; }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) { OS << Name; }
  static PreservedAnalyses after(bool Changed) {
    return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

struct OnFunction : NamedPass<OnFunction> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    Host H{F, Analyses};
    return after(wavefit_run(Text::of(Name), &H, &F));
  }
};

struct OnModule : NamedPass<OnModule> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    ModuleHost H{Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), {}, {}};
    return after(wavefit_run_on_module(Text::of(Name), &H, &M));
  }
};

// Each optional pass of the code generator asks the context's gate before it runs.
struct Gate : ImmutablePass, OptPassGate {
  static inline char ID = 0;
  OptPassGate *Before = nullptr;

  Gate() : ImmutablePass(ID) {}
  StringRef getPassName() const override { return "wavefit: tuning"; }
  bool doInitialization(Module &M) override {
    Before = &M.getContext().getOptPassGate();
    if (wavefit_bind_switches(&M))
      M.getContext().setOptPassGate(*this);
    return true;
  }
  bool doFinalization(Module &M) override {
    M.getContext().setOptPassGate(*Before);
    return false;
  }

  bool isEnabled() const override { return true; }
  // Which of these overrides depends on the version of LLVM.
  bool shouldRunPass(StringRef Pass, StringRef Unit) { return std::as_const(*this).shouldRunPass(Pass, Unit); }
  bool shouldRunPass(StringRef Pass, StringRef Unit) const {
    return wavefit_may_run(Text::of(Pass), Text::of(Unit)) &&
           (!Before->isEnabled() || Before->shouldRunPass(Pass, Unit));
  }
};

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
    Host H{F, Analyses};
    bool Changed = wavefit_run_late(&H, &F);
    Analyses.clear();
    return Changed;
  }
};

const PassInfo *passNamed(StringRef Name) { return PassRegistry::getPassRegistry()->getPassInfo(Name); }

void addToCodeGenerator(TargetMachine &TM, PassManagerBase &Passes, TargetPassConfig *Config) {
  if (!TM.getTargetTriple().isAMDGCN())
    return;
  if (wavefit_watches_frames())
    addFrameWriter(*Config);
  if (!wavefit_changes_code_generator() || TM.getOptLevel() == CodeGenOptLevel::None)
    return;
  Passes.add(new Gate);
  // After loop strength reduction and CodeGenPrepare, which both drop inbounds.
  if (auto *Last = passNamed("amdgpu-late-codegenprepare"))
    Config->insertPass(Last->getTypeInfo(), new LatePasses(TM));
}

} // namespace

extern "C" {

void wavefit_hook_code_generator() { compat::hookCodeGenerator(addToCodeGenerator); }

void wavefit_register(PassBuilder *Builder) {
  using Nested = ArrayRef<PassBuilder::PipelineElement>;
  Builder->registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &Passes, Nested) {
    bool Ours = wavefit_is_function_pass(Text::of(Name));
    if (Ours)
      Passes.addPass(OnFunction{{{}, Name.str()}});
    return Ours;
  });
  Builder->registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, Nested) {
    return wavefit_add_to_module(&Passes, Text::of(Name));
  });

  auto Extend = [](bool AtEnd) {
    return [AtEnd](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
      if (Level != OptimizationLevel::O0)
        wavefit_extend_optimizer(&Passes, AtEnd);
    };
  };
  Builder->registerPipelineStartEPCallback(Extend(false));
  Builder->registerOptimizerLastEPCallback(Extend(true));
  Builder->registerFullLinkTimeOptimizationEarlyEPCallback(Extend(false));
  Builder->registerFullLinkTimeOptimizationLastEPCallback(Extend(true));
}

void wavefit_add_pass(ModulePassManager *Passes, Text Name, bool TakesModule) {
  if (TakesModule)
    Passes->addPass(OnModule{{{}, Name.ref().str()}});
  else
    Passes->addPass(createModuleToFunctionPassAdaptor(OnFunction{{{}, Name.ref().str()}}));
}

bool wavefit_has_pass(Text Name) {
  // clang registers a pass only once it is in a pipeline.
  for (auto Register : {initializeCodeGen, initializeScalarOpts, initializeVectorization})
    Register(*PassRegistry::getPassRegistry());
  return passNamed(Name.ref());
}

// The texts must last. A flag with no ValueName may stand alone, and one with no Help is hidden.
void wavefit_define_flag(Text Name, Text ValueName, Text Help) {
  new cl::list<std::string>(Name.ref(), cl::value_desc(ValueName.ref()), cl::desc(Help.ref()),
                            ValueName.Size ? cl::ValueRequired : cl::ValueOptional,
                            Help.Size ? cl::NotHidden : cl::Hidden);
}

bool wavefit_flag_value(Text Name, size_t Index, Text &Value) {
  auto &Values = *static_cast<cl::list<std::string> *>(cl::getRegisteredOptions().lookup(Name.ref()));
  if (Index < Values.size())
    Value = Text::of(Values[Index]);
  return Index < Values.size();
}

// Leaves the option's old value in Value. False if LLVM has no such option.
bool wavefit_swap_option(Text Name, bool &Value) {
  auto *Option = static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(Name.ref()));
  if (Option)
    std::swap(Option->getValue(), Value);
  return Option;
}

// LLVM's own ways to stop would have the host ask for a bug report.
[[noreturn]] void wavefit_abort(Text Message) {
  errs() << "error: " << Message.ref() << "\n";
  // This deletes what the host has begun to write.
  sys::RunInterruptHandlers();
  std::_Exit(1);
}
}
