// Copies of functions with other signatures, and calls of them. src/calls/ decides which to make.
#include "host.h"

#include "llvm/ADT/StringExtras.h"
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

// Attributes go by their names, since each version of LLVM has others. Those that are text are hints to the target.
static bool hasOnly(AttributeSet Attributes, StringRef Allowed) {
  return all_of(Attributes, [&](Attribute Each) {
    return Each.isStringAttribute() || is_contained(split(Allowed, ' '), Attribute::getNameFromAttrKind(Each.getKindAsEnum()));
  });
}

// Those that stay true of a copy with another signature, or that keptAttributes drops.
constexpr StringLiteral CopyableAttributes =
    "allockind allocsize alwaysinline builtin cold convergent denormal_fpenv hot inlinehint memory minsize mustprogress "
    "nobuiltin nocallback nocreateundeforpoison nodivergencesource nofree noinline nomerge noprofile norecurse "
    "noredzone noreturn nosync nounwind null_pointer_is_valid optsize speculatable ssp sspstrong strictfp uwtable willreturn";

// Those of an argument that is the pointer itself, and not a copy of what it points to.
constexpr StringLiteral PointerAttributes =
    "align captures dead_on_return dead_on_unwind dereferenceable dereferenceable_or_null initializes inreg noalias "
    "nocapture nofree nonnull noundef readnone readonly returned sret writable writeonly";

// Anything else, such as a label or a macro, may define a name that a copy would define again.
static bool hasOnlyInstructions(const InlineAsm &Assembly) {
  return all_of(split(StringRef(Assembly.getAsmString()), '\n'), [](StringRef Line) {
    StringRef Rest = Line.trim().drop_while([](char C) { return isAlnum(C) || C == '_'; });
    return Rest.empty() || (isSpace(Rest[0]) && Rest.ltrim().find_first_of(":=") != 0);
  });
}

// Whether something in the function may depend on its identity or its signature.
bool wavefit_resists_copying(Function *F) {
  auto MayBeCopied = [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return !Call || (!Call->isMustTailCall() && !Call->cannotDuplicate() &&
                     (!Call->isInlineAsm() || hasOnlyInstructions(*cast<InlineAsm>(Call->getCalledOperand()))));
  };
  return !hasOnly(F->getAttributes().getFnAttrs(), CopyableAttributes) || F->hasPrefixData() || F->hasPrologueData() ||
         any_of(*F, [](BasicBlock &Block) { return Block.hasAddressTaken(); }) || !all_of(instructions(*F), MayBeCopied);
}

// Whether this is a call and nothing more, with the type and convention of the function it names.
bool wavefit_is_plain_call(Instruction *I) {
  auto *Call = dyn_cast<CallInst>(I);
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Call->getCallingConv() == Callee->getCallingConv() &&
         !Call->isMustTailCall() && !Call->hasOperandBundles();
}

bool wavefit_passes_pointer(CallInst *Call, unsigned Position) {
  return hasOnly(Call->getAttributes().getParamAttrs(Position), PointerAttributes) &&
         hasOnly(Call->getCalledFunction()->getAttributes().getParamAttrs(Position), PointerAttributes);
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
