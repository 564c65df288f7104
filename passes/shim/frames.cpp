// llc -wavefit-frames=FILE: each function's finished stack frame, as one line of JSON. LLVM's own
// stack-frame-layout remarks do not say which alloca a slot holds, nor who reads and writes it.
#include "host.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace {

constexpr unsigned LdsAddressSpace = 3;

// File names need not be UTF-8, and JSON must.
json::Value text(StringRef S) { return json::fixUTF8(S); }

struct Traffic {
  unsigned Loads = 0, Stores = 0, InLoops = 0, Depth = 0;
  bool WholeWave = false;
  // The access in the deepest loop.
  const DILocation *Hottest = nullptr;

  void add(const MachineInstr &MI, const MachineMemOperand &Access, unsigned LoopDepth) {
    Loads += Access.isLoad();
    Stores += Access.isStore();
    InLoops += LoopDepth > 0;
    const DILocation *Where = MI.getDebugLoc();
    if (Where && Where->getLine() && (!Hottest || LoopDepth > Depth)) {
      Hottest = Where;
      Depth = LoopDepth;
    }
  }
};

// Whether all lanes are on after MI. The VGPRs that hold spilled SGPRs are saved that way.
bool isWholeWave(const MachineInstr &MI, bool Before) {
  StringRef Name = MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
  auto SetsAllLanes = [&] { return MI.getOperand(1).isImm() && MI.getOperand(1).getImm() == -1; };
  if (Name.contains("OR_SAVEEXEC"))
    return SetsAllLanes();
  return Before && (MI.mayLoadOrStore() || (Name.starts_with("S_MOV_B") && SetsAllLanes()));
}

SmallVector<const Value *> objectsBehind(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  if (Pointer)
    getUnderlyingObjects(Pointer, Objects);
  // By now the cast of an alloca to a flat pointer has become an intrinsic.
  for (const Value *&Object : Objects)
    if (auto *Cast = dyn_cast<IntrinsicInst>(Object))
      if (Cast->getIntrinsicID() == Intrinsic::amdgcn_addrspacecast_nonnull)
        Object = getUnderlyingObject(Cast->getArgOperand(0));
  return Objects;
}

DenseMap<int, Traffic> trafficBySlot(const MachineFunction &MF, const MachineLoopInfo &Loops) {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  DenseMap<const Value *, int> SlotOf;
  for (int Slot = 0; Slot < Frame.getObjectIndexEnd(); ++Slot)
    if (const AllocaInst *Alloca = Frame.getObjectAllocation(Slot))
      SlotOf[Alloca] = Slot;

  DenseMap<int, Traffic> BySlot;
  for (const MachineBasicBlock &Block : MF) {
    bool WholeWave = false;
    for (const MachineInstr &MI : Block) {
      WholeWave = isWholeWave(MI, WholeWave);
      for (const MachineMemOperand *Access : MI.memoperands()) {
        auto Count = [&](int Slot) {
          BySlot[Slot].add(MI, *Access, Loops.getLoopDepth(&Block));
          BySlot[Slot].WholeWave |= WholeWave;
        };
        if (auto *Slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access->getPseudoValue()))
          Count(Slot->getFrameIndex());
        for (const Value *Object : objectsBehind(Access->getValue()))
          if (SlotOf.contains(Object))
            Count(SlotOf[Object]);
      }
    }
  }
  return BySlot;
}

json::Array slots(const MachineFunction &MF, const MachineLoopInfo &Loops) {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  DenseMap<int, Traffic> BySlot = trafficBySlot(MF, Loops);
  json::Array Slots;
  for (int Slot = Frame.getObjectIndexBegin(); Slot < Frame.getObjectIndexEnd(); ++Slot) {
    if (Frame.isDeadObjectIndex(Slot) || Frame.getStackID(Slot) != TargetStackID::Default)
      continue;
    const AllocaInst *Alloca = Frame.getObjectAllocation(Slot);
    Traffic Use = BySlot.lookup(Slot);
    const char *Kind = Frame.isVariableSizedObjectIndex(Slot) ? "dynamic"
                       : Alloca                               ? "alloca"
                       : Frame.isSpillSlotObjectIndex(Slot)
                           ? (Use.WholeWave ? "whole_wave_spill" : "spill")
                       : Frame.isFixedObjectIndex(Slot) ? "argument"
                                                        : "other";
    Slots.push_back(json::Object{{"kind", Kind},
                                 {"alloca", text(Alloca ? Alloca->getName() : "")},
                                 {"offset", Frame.getObjectOffset(Slot)},
                                 {"bytes", Frame.getObjectSize(Slot)},
                                 {"loads", Use.Loads},
                                 {"stores", Use.Stores},
                                 {"in_loops", Use.InLoops},
                                 {"loop_depth", Use.Depth},
                                 {"place", text(placeOf(Use.Hottest))}});
  }
  return Slots;
}

json::Array calls(const MachineFunction &MF, const MachineLoopInfo &Loops) {
  json::Array Calls;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block) {
      if (!MI.isCall())
        continue;
      json::Value Callee = nullptr;
      for (const MachineOperand &Operand : MI.operands())
        if (Operand.isGlobal())
          Callee = text(Operand.getGlobal()->getAliaseeObject()->getName());
      Calls.push_back(json::Object{{"callee", std::move(Callee)},
                                   {"in_loop", Loops.getLoopDepth(&Block) > 0},
                                   {"place", text(placeOf(MI.getDebugLoc()))}});
    }
  return Calls;
}

// The allocas that llc's own promotion left alone.
json::Array allocas(const Function &F) {
  json::Array Names;
  for (const Instruction &I : instructions(F))
    if (isa<AllocaInst>(I))
      Names.push_back(text(I.getName()));
  return Names;
}

// Promotion to LDS names the new variable "function.alloca".
json::Object movedToLds(const Function &F) {
  json::Object Moved;
  for (const GlobalVariable &Variable : F.getParent()->globals()) {
    StringRef Name = Variable.getName();
    if (Variable.getAddressSpace() == LdsAddressSpace && Name.consume_front(F.getName()) &&
        Name.consume_front("."))
      Moved[json::fixUTF8(Name)] =
          F.getDataLayout().getTypeAllocSize(Variable.getValueType()).getFixedValue();
  }
  return Moved;
}

// What the function adds to a kernel's scratch size.
uint64_t frameBytes(const MachineFunction &MF) {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  bool Realigned = MF.getSubtarget().getRegisterInfo()->hasStackRealignment(MF);
  return Frame.getStackSize() + (Realigned ? Frame.getMaxAlign().value() : 0);
}

// LLVM enforces the limit by reserving the registers above it. From gfx90a on, AGPRs share it.
unsigned vgprLimit(const MachineFunction &MF) {
  const TargetRegisterInfo &Registers = *MF.getSubtarget().getRegisterInfo();
  const MachineRegisterInfo &Uses = MF.getRegInfo();
  bool OnePool = MF.getSubtarget().checkFeatures("+gfx90a-insts");
  unsigned Limit = 0;
  for (const TargetRegisterClass *Class : Registers.regclasses()) {
    StringRef Name = Registers.getRegClassName(Class);
    if (Name == "VGPR_32" || (OnePool && Name == "AGPR_32"))
      Limit += count_if(*Class, [&](MCPhysReg Register) {
        return !Uses.isReserved(Register) || Uses.isPhysRegUsed(Register, /*SkipRegMaskTest=*/true);
      });
  }
  return Limit;
}

struct FrameWriter : MachineFunctionPass {
  static inline char ID = 0;
  std::error_code Error;
  raw_fd_ostream Out;

  explicit FrameWriter(StringRef Path) : MachineFunctionPass(ID), Out(Path, Error) {
    if (Error)
      reportFatalUsageError("cannot write " + Path + ": " + Error.message());
  }
  StringRef getPassName() const override { return "wavefit: frames"; }
  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineLoopInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    const MachineLoopInfo &Loops = getAnalysis<MachineLoopInfoWrapperPass>().getLI();
    const Function &F = MF.getFunction();
    auto Attribute = [&](StringRef Key) { return text(F.getFnAttribute(Key).getValueAsString()); };
    Out << json::Object{{"function", text(F.getName())},
                        {"place", text(placeOf(F))},
                        {"bytes", frameBytes(MF)},
                        {"work_group_size", Attribute("amdgpu-flat-work-group-size")},
                        {"waves_per_eu", Attribute("amdgpu-waves-per-eu")},
                        {"num_vgpr", Attribute("amdgpu-num-vgpr")},
                        {"vgpr_limit", vgprLimit(MF)},
                        {"slots", slots(MF, Loops)},
                        {"calls", calls(MF, Loops)},
                        {"allocas", allocas(F)},
                        {"moved_to_lds", movedToLds(F)}}
        << '\n';
    Out.flush();
    return false;
  }
};

} // namespace

void addFrameWriter(TargetPassConfig &Config, StringRef Path) {
  Config.insertPass(&PrologEpilogCodeInserterID, new FrameWriter(Path));
}
