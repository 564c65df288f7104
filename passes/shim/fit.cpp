// Whether the plugin fits the program that loads it. LLVM's symbols are weak imports, so that the
// plugin loads anywhere and can say what is wrong. One that the host lacks would be a call of null.
#include "host.h"

#include <cstdio>
#include <dlfcn.h>
#include <link.h>
#include <string_view>

extern "C" __attribute__((weak, visibility("default"))) void LLVMGetVersion(unsigned *, unsigned *,
                                                                            unsigned *);

// A table that the plugin's own dynamic section points to.
template <typename T> static const T *ownTable(ElfW(Sxword) Tag) {
  Dl_info Plugin;
  if (!dladdr(_DYNAMIC, &Plugin))
    return nullptr;
  auto Base = reinterpret_cast<ElfW(Addr)>(Plugin.dli_fbase);
  for (const ElfW(Dyn) *Entry = _DYNAMIC; Entry->d_tag != DT_NULL; ++Entry)
    if (ElfW(Addr) Address = Entry->d_un.d_ptr; Entry->d_tag == Tag)
      // Not every loader has added the base.
      return reinterpret_cast<const T *>(Address < Base ? Base + Address : Address);
  return nullptr;
}

static const char *firstMissingImport() {
  auto *Symbols = ownTable<ElfW(Sym)>(DT_SYMTAB);
  auto *Names = ownTable<char>(DT_STRTAB);
  // The second word of either hash table is a bound on the indices of the imports.
  auto *Hash = ownTable<uint32_t>(DT_GNU_HASH);
  if (!Hash)
    Hash = ownTable<uint32_t>(DT_HASH);
  for (uint32_t I = 0; Symbols && Names && Hash && I < Hash[1]; ++I) {
    std::string_view Name = Names + Symbols[I].st_name;
    bool IsLlvms = Name.substr(0, 4) == "LLVM" || Name.find("4llvm") != Name.npos;
    // A thread-local variable need not have an initialiser.
    bool IsOptional = Name.substr(0, 4) == "_ZTH";
    if (Symbols[I].st_shndx == SHN_UNDEF && IsLlvms && !IsOptional &&
        !dlsym(RTLD_DEFAULT, Name.data()))
      return Name.data();
  }
  return nullptr;
}

// What the host has instead of the LLVM that the plugin was built for. Empty if it fits.
static std::string misfit() {
  if (!LLVMGetVersion)
    return "an older LLVM, or hides its own";
  unsigned Major, Minor;
  LLVMGetVersion(&Major, &Minor, nullptr);
  std::string Found = "LLVM " + std::to_string(Major);
  if (Major != LLVM_VERSION_MAJOR)
    return Found;
  // Forks such as ROCm's branch off between releases, at version N.0, where classes may differ.
  if (Minor != LLVM_VERSION_MINOR)
    return Found + "." + std::to_string(Minor) + ", not " + std::to_string(Major) + "." +
           std::to_string(LLVM_VERSION_MINOR) + "; try `wavefit cc`";
  if (const char *Missing = firstMissingImport())
    return "one without " + std::string(Missing) + "; try `wavefit cc`";
  return "";
}

extern "C" {

// Says why not, the first time.
bool wavefit_fits_host() {
  static const bool Fits = [] {
    std::string Found = misfit();
    if (!Found.empty())
      fprintf(stderr, "error: the wavefit plugin needs LLVM %d, but this program has %s\n",
              LLVM_VERSION_MAJOR, Found.c_str());
    return Found.empty();
  }();
  return Fits;
}

// The part of PassPluginLibraryInfo that every host has room for.
struct Refusal {
  uint32_t ApiVersion;
  const char *Name, *Version;
  void *Register;
};

// No host knows version 0, so each refuses the plugin in its own way.
Refusal wavefit_refusal() { return {0, "wavefit", "", nullptr}; }
}
