// What the Rust side holds while a pass runs. src/llvm/shim.rs mirrors these declarations.
#pragma once

#include "version.h"

#include "llvm/IR/PassManager.h"
#include "llvm/IR/Value.h"

#include <deque>

struct Host {
  llvm::Function &F;
  llvm::FunctionAnalysisManager &Analyses;

  template <typename Analysis> typename Analysis::Result &get() {
    return Analyses.getResult<Analysis>(F);
  }
};

// The same for a pass over a module.
struct ModuleHost {
  llvm::FunctionAnalysisManager &Analyses;
  std::deque<Host> Functions;
  std::vector<llvm::unique_value> Retired;
};

// Borrowed text that need not end in a NUL.
struct Text {
  const char *Data;
  size_t Size;

  static Text of(llvm::StringRef S) { return {S.data(), S.size()}; }
  llvm::StringRef ref() const { return {Data, Size}; }
};

template <typename T> struct Slice {
  const T *Data;
  size_t Size;

  Slice(const std::vector<T> &Items) : Data(Items.data()), Size(Items.size()) {}
  llvm::ArrayRef<T> ref() const { return {Data, Size}; }
};

namespace llvm {
class DILocation;
class TargetPassConfig;
} // namespace llvm

// A source location, borrowed from the debug info. File is empty where there is none.
struct Place {
  Text Directory, File;
  unsigned Line, Column;
};

Place placeOf(const llvm::DILocation *Where);
Place placeOf(const llvm::Function &F);

void addFrameWriter(llvm::TargetPassConfig &Config);
