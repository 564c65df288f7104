// What is known about an alloca, carried over to the smaller ones that replace it.
#include "host.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

// The records that say "this variable, or this fragment of it, starts at Alloca".
static SmallVector<DbgVariableRecord *> declarations(AllocaInst *Alloca) {
  SmallVector<DbgVariableRecord *> Records = at::getDVRAssignmentMarkers(Alloca);
  append_range(Records, findDVRDeclares(Alloca));
  erase_if(Records, [](DbgVariableRecord *Record) {
    const DIExpression *Address =
        Record->isDbgAssign() ? Record->getAddressExpression() : Record->getExpression();
    // The others only name an address space.
    return any_of(Address->expr_ops(), [](DIExpression::ExprOperand Op) {
      return !is_contained<uint64_t>({dwarf::DW_OP_LLVM_fragment, dwarf::DW_OP_constu,
                                      dwarf::DW_OP_swap, dwarf::DW_OP_xderef},
                                     Op.getOp());
    });
  });
  return Records;
}

extern "C" {

// When Part is promoted in turn, LLVM follows its values from store to store.
void wavefit_describe_part(AllocaInst *Part, AllocaInst *Whole, uint64_t Offset, uint64_t Bytes) {
  for (DbgVariableRecord *Record : declarations(Whole)) {
    DILocalVariable *Variable = Record->getVariable();
    uint64_t Total = Variable->getSizeInBits().value_or(0);
    auto Held = Record->getExpression()->getFragmentInfo().value_or(
        DIExpression::FragmentInfo(Total, 0));
    if (8 * Offset >= Held.SizeInBits)
      continue;
    uint64_t Bits = std::min(8 * Bytes, Held.SizeInBits - 8 * Offset);
    SmallVector<uint64_t> Ops;
    if (Bits != Total)
      Ops = {dwarf::DW_OP_LLVM_fragment, Held.OffsetInBits + 8 * Offset, Bits};
    auto *Declared = DbgVariableRecord::createDVRDeclare(
        Part, Variable, DIExpression::get(Part->getContext(), Ops), Record->getDebugLoc());
    Part->getParent()->insertDbgRecordAfter(Declared, Part);
  }
}

Text wavefit_member_at(AllocaInst *Alloca, uint64_t Offset, uint64_t Bytes) {
  for (DbgVariableRecord *Record : declarations(Alloca)) {
    const DIType *Type = Record->getVariable()->getType();
    while (auto *Alias = dyn_cast_or_null<DIDerivedType>(Type))
      Type = Alias->getBaseType();
    auto *Struct = dyn_cast_or_null<DICompositeType>(Type);
    if (!Struct || Record->getExpression()->isFragment())
      continue;
    for (const DINode *Node : Struct->getElements())
      if (auto *Member = dyn_cast<DIDerivedType>(Node))
        if (Member->getOffsetInBits() <= 8 * Offset &&
            8 * (Offset + Bytes) <= Member->getOffsetInBits() + Member->getSizeInBits())
          return Text::of(Member->getName());
  }
  return Text::of("");
}

AllocaInst *wavefit_marked_alloca(CallInst *Marker) { return compat::markedAlloca(*Marker); }

void wavefit_mark_lifetime(Instruction *Before, AllocaInst *Alloca, bool Starts) {
  IRBuilder<> Builder(Before);
  Starts ? Builder.CreateLifetimeStart(Alloca) : Builder.CreateLifetimeEnd(Alloca);
}

// These describe offsets in, assignments to, or pointers to the object that an access used to have.
void wavefit_drop_alias_facts(Instruction *Access) {
  at::deleteAssignmentMarkers(Access);
  for (unsigned Kind : {LLVMContext::MD_tbaa_struct, LLVMContext::MD_DIAssignID,
                        LLVMContext::MD_invariant_group})
    Access->setMetadata(Kind, nullptr);
}
}
