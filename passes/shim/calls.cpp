// Copies of functions with other signatures, and calls of them. src/calls/ decides which to make.
#include "host.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

// The attributes of a function or call that still hold once only the Kept arguments are left.
static AttributeList keptAttributes(LLVMContext &Context, AttributeList Old,
                                    ArrayRef<unsigned> Kept, bool SameResult) {
  SmallVector<AttributeSet> Parameters;
  for (unsigned Position : Kept)
    Parameters.push_back(Old.getParamAttrs(Position)
                             .removeAttribute(Context, Attribute::Returned)
                             .removeAttribute(Context, Attribute::StructRet));
  AttributeSet Whole = Old.getFnAttrs()
                           .removeAttribute(Context, Attribute::AllocSize)
                           .removeAttribute(Context, Attribute::AllocKind);
  return AttributeList::get(Context, Whole, SameResult ? Old.getRetAttrs() : AttributeSet(),
                            Parameters);
}

extern "C" {

Host *wavefit_host_of(ModuleHost *H, Function *F) {
  return &H->Functions.emplace_back(Host{*F, H->Analyses});
}

bool wavefit_is_interposable(Function *F) { return F->isInterposable(); }

// Whether something in the function depends on its identity or its signature.
bool wavefit_resists_copying(Function *F) {
  if (F->hasFnAttribute(Attribute::Naked) || F->hasFnAttribute(Attribute::NoDuplicate) ||
      F->hasFnAttribute(Attribute::ReturnsTwice) || F->isPresplitCoroutine() ||
      F->hasPrefixData() || F->hasPrologueData())
    return true;
  return any_of(*F, [](BasicBlock &Block) { return Block.hasAddressTaken(); }) ||
         any_of(instructions(*F), [](Instruction &I) {
           auto *Call = dyn_cast<CallBase>(&I);
           // Assembly may define a label, which a copy would define again.
           return Call && (Call->isMustTailCall() || Call->cannotDuplicate() ||
                           (Call->isInlineAsm() &&
                            StringRef(cast<InlineAsm>(Call->getCalledOperand())->getAsmString())
                                .contains(':')));
         });
}

// Whether this is a call and nothing more, with the type and convention of the function it names.
bool wavefit_is_plain_call(Instruction *I) {
  auto *Call = dyn_cast<CallInst>(I);
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Call->getCallingConv() == Callee->getCallingConv() &&
         !Call->isMustTailCall() && !Call->hasOperandBundles();
}

// Whether the argument is the pointer itself, and not a copy of what it points to.
bool wavefit_passes_pointer(CallInst *Call, unsigned Position) {
  return !Call->isPassPointeeByValueArgument(Position) &&
         !Call->paramHasAttr(Position, Attribute::SwiftError);
}

// An internal copy of F that has the Kept parameters first. An instruction stands in for each of
// the others, in StandIns. The copy's returns are still F's.
Function *wavefit_copy_function(Function *F, FunctionType *Type, Slice<unsigned> Kept,
                                Value **StandIns) {
  Function *Copy = Function::Create(Type, GlobalValue::ExternalLinkage, F->getAddressSpace(),
                                    F->getName() + ".wavefit");
  F->getParent()->getFunctionList().insertAfter(F->getIterator(), Copy);
  ValueToValueMapTy Map;
  for (auto [New, Old] : enumerate(Kept.ref())) {
    Copy->getArg(New)->setName(F->getArg(Old)->getName());
    Map[F->getArg(Old)] = Copy->getArg(New);
  }
  SmallVector<Instruction *> Made;
  for (Argument &Old : F->args())
    if (!Map.count(&Old)) {
      Made.push_back(new FreezeInst(PoisonValue::get(Old.getType())));
      Map[&Old] = StandIns[Old.getArgNo()] = Made.back();
    }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Copy, F, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  for (Instruction *StandIn : Made)
    StandIn->insertInto(&Copy->getEntryBlock(), Copy->getEntryBlock().begin());

  Copy->setDLLStorageClass(GlobalValue::DefaultStorageClass);
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setAttributes(keptAttributes(F->getContext(), F->getAttributes(), Kept.ref(),
                                     Type->getReturnType() == F->getReturnType()));
  // A debugger must not call it, or read its result, by the signature in the source.
  if (DISubprogram *Source = Copy->getSubprogram(); Source && Source->getType())
    Source->replaceType(
        MDNode::replaceWithPermanent(Source->getType()->cloneWithCC(dwarf::DW_CC_nocall)));
  return Copy;
}

// Inserts, before Old, a call of Copy with Old's Kept arguments and then the Added ones.
CallInst *wavefit_call_copy(CallInst *Old, Function *Copy, Slice<unsigned> Kept,
                            Slice<Value *> Added) {
  SmallVector<Value *> Arguments;
  for (unsigned Position : Kept.ref())
    Arguments.push_back(Old->getArgOperand(Position));
  append_range(Arguments, Added.ref());
  CallInst *New = CallInst::Create(Copy, Arguments, "", Old->getIterator());
  New->setCallingConv(Old->getCallingConv());
  New->setDebugLoc(Old->getDebugLoc());
  New->setAttributes(keptAttributes(Old->getContext(), Old->getAttributes(), Kept.ref(),
                                    New->getType() == Old->getType()));
  return New;
}

// Drops the claims that are false of an access to the function's own stack.
void wavefit_make_local(Instruction *I) {
  I->setMetadata(LLVMContext::MD_invariant_load, nullptr);
  I->setMetadata(LLVMContext::MD_invariant_group, nullptr);
  if (auto *Call = dyn_cast<CallInst>(I); Call && Call->getTailCallKind() == CallInst::TCK_Tail)
    Call->setTailCall(false);
}

// Takes an unused instruction out of its function. It is freed when the pass ends.
void wavefit_retire(ModuleHost *H, Instruction *I) {
  I->removeFromParent();
  I->dropAllReferences();
  H->Retired.emplace_back(I);
}

// Erases functions that only each other use.
void wavefit_erase_functions(ModuleHost *H, Slice<Function *> Dead) {
  for (Function *F : Dead.ref()) {
    // The code generator has no host, and no analyses of these.
    if (H)
      H->Analyses.clear(*F, F->getName());
    F->dropAllReferences();
  }
  for (Function *F : Dead.ref())
    F->eraseFromParent();
}
}
