//! The last step in building a plugin. The build script uses it too.

use object::elf::{STB_WEAK, Sym64};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

/// Lets the plugin load into any version of LLVM, far enough to say that it is the wrong one.
/// The host would otherwise stop at a mangled symbol that it lacks. No linker flag does this.
pub fn weaken_llvm_symbols(library: &mut [u8]) -> Option<()> {
    let file = ElfFile64::<Endianness>::parse(&*library).ok()?;
    let (table, _) = file.section_by_name(".dynsym")?.file_range()?;
    let is_llvm = |name: &str| name.starts_with("LLVM") || name.contains("4llvm");
    let imported: Vec<_> = (file.dynamic_symbols())
        .filter(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(is_llvm))
        .map(|symbol| symbol.index().0)
        .collect();
    for index in imported {
        let entry = &mut library[table as usize + index * size_of::<Sym64<Endianness>>()..];
        let (symbol, _) = object::from_bytes_mut::<Sym64<Endianness>>(entry).ok()?;
        symbol.set_st_info(STB_WEAK, symbol.st_type());
    }
    Some(())
}
