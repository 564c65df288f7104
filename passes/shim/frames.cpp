// Hands each function's finished stack frame to src/llvm/frame.rs. LLVM's own stack-frame-layout
// remarks do not say which alloca a slot holds, nor who reads and writes it.
#include "host.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/MIRYamlMapping.h"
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
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

enum class SlotKind : int { Alloca, Dynamic, Spill, WholeWaveSpill, Argument, Emergency, Temporary };

struct SlotFacts {
  SlotKind Kind;
  Text Alloca, Variable;
  int64_t Offset, Bytes;
  unsigned Loads, Stores, InLoops, LoopDepth;
  Place Hottest;
};

struct CallFacts {
  Text Callee;
  bool InLoop;
  Place Where;
};

struct LdsFacts {
  Text Alloca;
  uint64_t Bytes;
};

struct FrameFacts {
  const Function *F;
  Place Where;
  uint64_t Bytes;
  unsigned VgprLimit;
  Slice<SlotFacts> Slots;
  Slice<CallFacts> Calls;
  Slice<Text> Allocas;
  Slice<LdsFacts> MovedToLds;
};

extern "C" void wavefit_send_frame(const FrameFacts &Frame);

namespace {

constexpr unsigned LdsAddressSpace = 3;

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

// Only the backend's private headers declare this slot, so it is read as MIR would print it.
std::optional<int> emergencySlot(const MachineFunction &MF) {
  std::unique_ptr<yaml::MachineFunctionInfo> Info(MF.getTarget().convertFuncInfoToYAML(MF));
  std::string Printed;
  raw_string_ostream Stream(Printed);
  yaml::Output Yaml(Stream);
  Yaml << Info;
  StringRef Name = StringRef(Printed).split("scavengeFI:").second.ltrim(" '%");
  int First = Name.consume_front("fixed-") ? MF.getFrameInfo().getObjectIndexBegin() : 0, Number;
  if (!Name.consume_front("stack.") || Name.consumeInteger(10, Number))
    return std::nullopt;
  return First + Number;
}

SlotKind kindOf(const MachineFrameInfo &Frame, int Slot, const Traffic &Use) {
  if (Frame.isVariableSizedObjectIndex(Slot))
    return SlotKind::Dynamic;
  if (Frame.getObjectAllocation(Slot))
    return SlotKind::Alloca;
  if (Frame.isSpillSlotObjectIndex(Slot))
    return Use.WholeWave ? SlotKind::WholeWaveSpill : SlotKind::Spill;
  return Frame.isFixedObjectIndex(Slot) ? SlotKind::Argument : SlotKind::Temporary;
}

std::vector<SlotFacts> slots(const MachineFunction &MF, const MachineLoopInfo &Loops) {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  DenseMap<int, Traffic> BySlot = trafficBySlot(MF, Loops);
  DenseMap<int, StringRef> Variables;
  for (const MachineFunction::VariableDbgInfo &Info : MF.getInStackSlotVariableDbgInfo())
    Variables[Info.getStackSlot()] = Info.Var->getName();
  std::optional<int> Emergency = emergencySlot(MF);

  std::vector<SlotFacts> Slots;
  for (int Slot = Frame.getObjectIndexBegin(); Slot < Frame.getObjectIndexEnd(); ++Slot) {
    if (Frame.isDeadObjectIndex(Slot) || Frame.getStackID(Slot) != TargetStackID::Default)
      continue;
    const AllocaInst *Alloca = Frame.getObjectAllocation(Slot);
    Traffic Use = BySlot.lookup(Slot);
    Slots.push_back({Slot == Emergency ? SlotKind::Emergency : kindOf(Frame, Slot, Use),
                     Text::of(Alloca ? Alloca->getName() : ""), Text::of(Variables.lookup(Slot)),
                     Frame.getObjectOffset(Slot), Frame.getObjectSize(Slot), Use.Loads, Use.Stores,
                     Use.InLoops, Use.Depth, placeOf(Use.Hottest)});
  }
  return Slots;
}

std::vector<CallFacts> calls(const MachineFunction &MF, const MachineLoopInfo &Loops) {
  std::vector<CallFacts> Calls;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block) {
      if (!MI.isCall())
        continue;
      StringRef Callee;
      for (const MachineOperand &Operand : MI.operands())
        if (Operand.isGlobal())
          Callee = Operand.getGlobal()->getAliaseeObject()->getName();
      Calls.push_back({Text::of(Callee), Loops.getLoopDepth(&Block) > 0, placeOf(MI.getDebugLoc())});
    }
  return Calls;
}

// The allocas that llc's own promotion left alone.
std::vector<Text> allocas(const Function &F) {
  std::vector<Text> Names;
  for (const Instruction &I : instructions(F))
    if (isa<AllocaInst>(I))
      Names.push_back(Text::of(I.getName()));
  return Names;
}

// Promotion to LDS names the new variable "function.alloca".
std::vector<LdsFacts> movedToLds(const Function &F) {
  std::vector<LdsFacts> Moved;
  for (const GlobalVariable &Variable : F.getParent()->globals()) {
    StringRef Name = Variable.getName();
    if (Variable.getAddressSpace() == LdsAddressSpace && Name.consume_front(F.getName()) &&
        Name.consume_front("."))
      Moved.push_back({Text::of(Name), F.getDataLayout().getTypeAllocSize(Variable.getValueType())});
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

  FrameWriter() : MachineFunctionPass(ID) {}
  StringRef getPassName() const override { return "wavefit: frames"; }
  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineLoopInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    const MachineLoopInfo &Loops = getAnalysis<MachineLoopInfoWrapperPass>().getLI();
    const Function &F = MF.getFunction();
    wavefit_send_frame({&F, placeOf(F), frameBytes(MF), vgprLimit(MF), slots(MF, Loops),
                        calls(MF, Loops), allocas(F), movedToLds(F)});
    return false;
  }
};

} // namespace

void addFrameWriter(TargetPassConfig &Config) {
  Config.insertPass(&PrologEpilogCodeInserterID, new FrameWriter);
}
