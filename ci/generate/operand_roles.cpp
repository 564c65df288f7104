// Prints what each AMDGPU mnemonic does with its operands, from LLVM's instruction tables.
//
// The tables order operands otherwise than assembly does. So each instruction is printed with a
// different register in each operand, and the registers are looked for in the text.
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"
#include <map>
#include <set>

using namespace llvm;

// A processor for each family of encodings. The first match counts.
const std::pair<const char *, const char *> Families[] = {
    {"_gfx125", "gfx1250"}, {"_gfx12", "gfx1201"}, {"_gfx11", "gfx1100"}, {"_gfx10", "gfx1030"},
    {"_gfx9", "gfx950"},    {"_gfx8", "gfx803"},   {"_vi", "gfx950"},     {"_gfx7", "gfx700"},
    {"_ci", "gfx700"},      {"_gfx6", "gfx600"},   {"_si", "gfx600"}};

// `VGPR2_VGPR3` is `v[2:3]`, and `VGPR2_LO16` is `v2.l`.
std::string spelling(StringRef Name) {
  auto Number = [](StringRef Part) { return Part.drop_front(4).take_while(isDigit).str(); };
  std::string File(1, toLower(Name[0]));
  if (Name.ends_with("LO16") || Name.ends_with("HI16"))
    return File + Number(Name) + (Name.ends_with("LO16") ? ".l" : ".h");
  StringRef Last = Name.rsplit('_').second;
  return File + (Last.empty() ? Number(Name) : "[" + Number(Name) + ":" + Number(Last) + "]");
}

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  Triple Amdgcn("amdgcn-amd-amdhsa");
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(Amdgcn, Error);
  MCRegisterInfo *Registers = T->createMCRegInfo(Amdgcn);
  MCInstrInfo *Instructions = T->createMCInstrInfo();
  MCAsmInfo *Asm = T->createMCAsmInfo(*Registers, Amdgcn, MCTargetOptions());
  MCInstPrinter *Printer = T->createMCInstPrinter(Amdgcn, 0, *Asm, *Instructions, *Registers);
  std::map<std::string, MCSubtargetInfo *> Subtargets;
  for (auto [Suffix, Processor] : Families)
    Subtargets[Suffix] = T->createMCSubtargetInfo(Amdgcn, Processor, "");
  Regex Numbered("^[SVA]GPR[0-9]"), Encoding("(_e32|_e64)?(_dpp|_sdwa)?$");
  auto HasVcc = [&](ArrayRef<MCPhysReg> List) {
    return any_of(List, [&](MCPhysReg R) { return StringRef(Registers->getName(R)).starts_with("VCC"); });
  };

  // For each mnemonic and number of operands, the roles that its encodings have.
  std::map<std::string, std::map<size_t, std::set<std::string>>> Table;
  for (unsigned Opcode = 0; Opcode < Instructions->getNumOpcodes(); Opcode++) {
    const MCInstrDesc &Desc = Instructions->get(Opcode);
    StringRef Name = Instructions->getName(Opcode);
    auto Family = find_if(Families, [&](auto &Each) { return Name.contains(Each.first); });
    // DPP's destination is tied or not according to its masks, which the reader looks at.
    if (Desc.isPseudo() || Family == std::end(Families) || Name.contains("_dpp") || Name.contains("_sdwa"))
      continue;
    MCSubtargetInfo &Subtarget = *Subtargets[Family->first];
    unsigned Mode = Subtarget.getHwMode(MCSubtargetInfo::HwMode_RegInfo);

    MCInst Instruction;
    Instruction.setOpcode(Opcode);
    std::map<std::string, char> Roles;
    std::vector<std::string> Spelled(Desc.getNumOperands());
    for (unsigned At = 0; At < Desc.getNumOperands(); At++) {
      int Tied = Desc.getOperandConstraint(At, MCOI::TIED_TO);
      int Class = Instructions->getOpRegClassID(Desc.operands()[At], Mode);
      MCOperand Operand = MCOperand::createImm(0);
      if (Tied >= 0) {
        Operand = Instruction.getOperand(Tied);
        Roles[Spelled[Tied]] = 'm';
      } else if (Class >= 0) {
        for (MCPhysReg Register : Registers->getRegClass(Class)) {
          Operand = MCOperand::createReg(Register);
          if (!Numbered.match(Registers->getName(Register)))
            continue;
          Spelled[At] = spelling(Registers->getName(Register));
          if (Roles.insert({Spelled[At], At < Desc.getNumDefs() ? 'w' : 'r'}).second)
            break;
        }
      }
      Instruction.addOperand(Operand);
    }

    std::string Text;
    raw_string_ostream Out(Text);
    Printer->printInst(&Instruction, 0, "", Subtarget, Out);
    auto [Mnemonic, Arguments] = StringRef(Text).trim().split("::").first.split(' ');
    if (Mnemonic.empty() || !isLower(Mnemonic[0]))
      continue;
    SmallVector<StringRef> Operands;
    Arguments.split(Operands, ',', -1, false);
    std::string Found;
    for (StringRef Operand : Operands) {
      std::string Word = Operand.trim().split(' ').first.str();
      bool IsCarry = StringRef(Word).starts_with("vcc") && Found.size() < 2 && HasVcc(Desc.implicit_defs());
      Found += IsCarry ? 'w' : Roles.count(Word) ? Roles[Word] : 'r';
    }
    Found = StringRef(Found).rtrim('r').str();
    if (HasVcc(Desc.implicit_uses()) && !Arguments.contains("vcc") &&
        (!Mnemonic.starts_with("v_dual") || Mnemonic.contains("cndmask")))
      Found += '+';
    Table[Encoding.sub("", Mnemonic)][Operands.size()].insert(Found.empty() ? "r" : Found);
  }

  // One line for each set of roles, to keep the file small.
  std::map<std::string, std::vector<std::string>> Lines;
  for (auto &[Mnemonic, ByCount] : Table) {
    std::set<std::string> All;
    std::vector<std::string> Forms;
    for (auto &[Count, Roles] : ByCount) {
      All.insert(Roles.begin(), Roles.end());
      Forms.push_back(std::to_string(Count) + ":" + join(Roles, "|"));
    }
    Lines[All.size() == 1 ? *All.begin() : join(Forms, ",")].push_back(Mnemonic);
  }
  outs() << "# Written by ci/generate/operand-roles.sh from LLVM's instruction tables. roles.rs describes the form.\n";
  for (auto &[Roles, Mnemonics] : Lines)
    for (size_t At = 0; At < Mnemonics.size(); At += 8)
      outs() << Roles << ' ' << join(ArrayRef(Mnemonics).slice(At).take_front(8), " ") << '\n';
}
