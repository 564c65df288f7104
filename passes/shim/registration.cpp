#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
using namespace llvm;
static cl::list<std::string> Skip("wavefit-skip");
extern "C" void wavefit_register(PassBuilder &PB) {
  PB.registerPipelineParsingCallback([](StringRef Name, ModulePassManager &, ArrayRef<PassBuilder::PipelineElement>) { return Name.starts_with("wavefit"); });
}
