//! The edge of the recorder: the program's pointers, the real runtime, and the loader.
//!
//! An address here always comes from a call to HIP, whose caller vouches for it just as for the real runtime.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;

pub type Address = usize;

/// A pointer to a `T` of the caller's. It may be null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct At<T: Copy>(*mut T);

/// A C string of the caller's.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl<T: Copy> At<T> {
    pub fn new(address: Address) -> At<T> {
        At(address as *mut T)
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: the caller vouches for it.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: the caller vouches for it.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    pub fn index(self, index: usize) -> At<T> {
        At(if self.0.is_null() {
            self.0
        } else {
            self.0.wrapping_add(index)
        })
    }

    pub fn address(self) -> Address {
        self.0 as Address
    }
}

impl Text {
    pub fn of(text: &'static CStr) -> Text {
        Text(text.as_ptr())
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the caller vouches for it.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.map_or(&[], CStr::to_bytes)
    }

    pub fn string(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn path(&self) -> &Path {
        OsStr::from_bytes(self.bytes()).as_ref()
    }
}

pub fn read(address: Address, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    copy(bytes.as_mut_ptr() as Address, address, length);
    bytes
}

pub fn write(address: Address, bytes: &[u8]) {
    copy(address, bytes.as_ptr() as Address, bytes.len());
}

pub fn copy(to: Address, from: Address, length: usize) {
    if length > 0 {
        // SAFETY: the caller vouches for both.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, length) }
    }
}

/// Repeats the first `size` bytes of a value.
pub fn fill(to: Address, length: usize, value: u32, size: usize) {
    // SAFETY: the caller vouches for it.
    let bytes = unsafe { std::slice::from_raw_parts_mut(to as *mut u8, length) };
    match size {
        1 => bytes.fill(value as u8),
        _ => (bytes.chunks_exact_mut(size))
            .for_each(|element| element.copy_from_slice(&value.to_le_bytes()[..size])),
    }
}

/// Zeroes memory from [`allocate`], and gives its whole pages back. A GPU may have far more than this machine.
pub fn clear(to: Address, length: usize) {
    const LARGEST_PAGE: usize = 64 << 10;
    let (start, end) = (
        to.next_multiple_of(LARGEST_PAGE),
        (to + length) / LARGEST_PAGE * LARGEST_PAGE,
    );
    // SAFETY: such memory is private and anonymous, so it then reads as zero.
    let give_back =
        || unsafe { libc::madvise(start as *mut c_void, end - start, libc::MADV_DONTNEED) };
    if start < end && give_back() == 0 {
        fill(to, start - to, 0, 1);
        fill(end, to + length - end, 0, 1);
    } else {
        fill(to, length, 0, 1);
    }
}

/// Zeroed, and free until it is touched. It has a byte to spare, so that a pointer to its end is no other's start.
pub fn allocate(length: usize) -> Option<MmapMut> {
    memmap2::MmapOptions::new()
        .len(length.checked_add(1)?)
        .no_reserve_swap()
        .map_anon()
        .ok()
}

/// Writes to it outlive the process.
pub fn map(file: &File) -> std::io::Result<MmapMut> {
    // SAFETY: the driver only reads the file.
    unsafe { MmapMut::map_mut(file) }
}

/// Whether this is an address of the host's. Low ones cannot be told from numbers.
pub fn is_on_host(word: u64) -> bool {
    let mut is_resident = 0;
    // SAFETY: it only asks about one page, of any size up to 64 KiB.
    let mut is_mapped = |page: u64| unsafe { libc::mincore((word / page * page) as *mut c_void, 1, &mut is_resident) } == 0;
    // SAFETY: it only asks.
    (1 << 46..1 << 48).contains(&word)
        && is_mapped(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

/// The upper halves of addresses in the program, its heap, its libraries and its stack.
pub fn upper_halves() -> [u32; 4] {
    // SAFETY: these only ask.
    let (program, heap, stack) = unsafe {
        (
            libc::getauxval(libc::AT_PHDR),
            libc::sbrk(0) as u64,
            libc::getauxval(libc::AT_RANDOM),
        )
    };
    [program, heap, upper_halves as *const () as u64, stack].map(|address| (address >> 32) as u32)
}

fn object_at(address: Address) -> Option<libc::Dl_info> {
    // SAFETY: the loader fills it in.
    unsafe {
        let mut found = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut found) != 0).then_some(found)
    }
}

/// The one that this library was loaded from.
pub fn own_directory() -> Option<PathBuf> {
    let file = Text(object_at(own_directory as *const () as Address)?.dli_fname);
    Some(file.path().parent()?.to_owned())
}

pub fn is_in_executable(address: Address) -> bool {
    // SAFETY: it only asks.
    let headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    object_at(address).map(|found| found.dli_fbase)
        == object_at(headers as Address).map(|found| found.dli_fbase)
}

/// Whether anything that is loaded was linked to a library of this name.
pub fn is_linked_to(library: &CStr) -> bool {
    const NEEDED: usize = 1;
    const STRINGS: usize = 5;
    unsafe extern "C" fn needs(
        object: *mut libc::dl_phdr_info,
        _: usize,
        name: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object that stays loaded meanwhile.
        let (object, headers) = unsafe {
            (
                &*object,
                std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()),
            )
        };
        let dynamic = headers
            .iter()
            .find(|header| header.p_type == libc::PT_DYNAMIC);
        let table = At::<[usize; 2]>::new(
            dynamic.map_or(0, |header| (object.dlpi_addr + header.p_vaddr) as Address),
        );
        let entries = (0..).map_while(|at| table.index(at).get().filter(|[tag, _]| *tag != 0));
        let strings = entries
            .clone()
            .find(|[tag, _]| *tag == STRINGS)
            .map_or(0, |[_, at]| at);
        let is_it = |[tag, at]: [usize; 2]| {
            tag == NEEDED && Text((strings + at) as _).bytes() == Text(name.cast()).bytes()
        };
        (strings >= object.dlpi_addr as Address && entries.clone().any(is_it)).into()
    }
    // SAFETY: the name outlives the walk.
    unsafe { libc::dl_iterate_phdr(Some(needs), library.as_ptr().cast_mut().cast()) != 0 }
}

/// The first definition in the program, or 0.
pub fn look_up(name: &CStr) -> Address {
    // SAFETY: it only asks.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) as Address }
}

/// A function of the real runtime.
pub struct Real(&'static str, AtomicUsize);

impl Real {
    /// The name ends in a zero.
    pub const fn new(name: &'static str) -> Real {
        Real(name, AtomicUsize::new(0))
    }

    pub fn find(&self) -> Option<Address> {
        if self.1.load(Relaxed) == 0 {
            // What Python loads is not among the libraries that come next.
            let loaded = [
                c"libamdhip64.so.7",
                c"libamdhip64.so.6",
                c"libamdhip64.so.5",
                c"libamdhip64.so",
            ]
            .into_iter();
            // SAFETY: nothing new is loaded.
            let loaded = loaded.map(|name| unsafe {
                libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
            });
            let places = [libc::RTLD_NEXT]
                .into_iter()
                .chain(loaded.filter(|library| !library.is_null()));
            // SAFETY: it only asks.
            let mut found = places
                .map(|place| unsafe { libc::dlsym(place, self.0.as_ptr().cast()) } as Address);
            self.1.store(found.find(|&address| address != 0)?, Relaxed);
        }
        Some(self.1.load(Relaxed))
    }
}

/// Calls the real runtime, as `real!(hipFree(address: Address) -> Status)`. `None` if that lacks the function.
macro_rules! real {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static REAL: $crate::foreign::Real = $crate::foreign::Real::new(concat!(stringify!($name), "\0"));
        #[allow(unsafe_code)]
        // SAFETY: that is its type in HIP's headers.
        REAL.find().map(|function| $crate::calls::inside_runtime(|| unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(function)($($argument),*)
        }))
    }};
}
pub(crate) use real;

/// A function of the program's, which takes up to three words.
pub fn call_back(function: Address, [first, second, third]: [usize; 3]) {
    // SAFETY: the caller vouches for it, and C ignores spare arguments.
    unsafe {
        std::mem::transmute::<Address, unsafe extern "C" fn(usize, usize, usize)>(function)(
            first, second, third,
        )
    }
}

/// Ends the program at once, with what it has printed.
pub fn exit() -> ! {
    // SAFETY: no handler runs, since one might call HIP.
    unsafe {
        libc::fflush(ptr::null_mut());
        libc::_exit(2)
    }
}
