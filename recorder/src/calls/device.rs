//! The one device, its properties, and errors.

use std::ffi::{CStr, CString};
use std::sync::{Arc, LazyLock};

use amdgpu::recorder::Device;

use super::*;
use crate::foreign::{self, Address, real};

pub const MEMORY_BYTES: usize = 64 << 30;
const CONTEXT: Handle = 0x100;

/// ROCm 6 laid some types out anew.
pub static IS_BEFORE_6: LazyLock<bool> =
    LazyLock::new(|| foreign::is_linked_to(c"libamdhip64.so.5"));

/// The layouts of `hipDeviceProp_t`, before ROCm 6 and since.
#[derive(Clone, Copy)]
enum Layout {
    Old,
    New,
}

const SIZES: [usize; 2] = [792, 1472];
const TARGET_AT: [usize; 2] = [396, 1160];

/// Each has the numbers by which `hipDeviceGetAttribute` knows it, its offset in each layout that has it, its size and its value.
#[rustfmt::skip]
fn properties(device: &Device) -> Vec<(&'static [i32], [usize; 2], usize, usize)> {
    let digits = device.target.trim_start_matches("gfx").split([':', '-']).next().unwrap_or_default();
    let (major, minor) = digits.split_at(digits.len().saturating_sub(2));
    let [major, minor] = [major, minor.get(..1).unwrap_or("0")].map(|part| part.parse().unwrap_or(0));
    let [units, lanes, threads, lds, l2, clock] =
        [device.units, device.wave_size, device.threads_in_unit, device.lds_bytes, device.l2_bytes, device.kilohertz].map(|value| value as usize);
    let most = i32::MAX as usize;
    vec![
        (&[84], [256, 288], 8, MEMORY_BYTES), (&[83], [320, 352], 8, most), (&[58], [712, 312], 8, most),
        (&[74], [264, 296], 8, lds), (&[75], [0, 696], 8, lds), (&[76], [0, 640], 8, lds), (&[10002], [376, 1416], 8, lds),
        (&[71], [272, 304], 4, 65536), (&[72], [0, 648], 4, 65536), (&[87], [276, 308], 4, lanes),
        (&[55, 56], [280, 320], 4, 1024), (&[26], [284, 324], 4, 1024), (&[27], [288, 328], 4, 1024), (&[28], [292, 332], 4, 1024),
        (&[29], [296, 336], 4, most), (&[30], [300, 340], 4, 65536), (&[31], [304, 344], 4, 65536),
        (&[23], [328, 360], 4, major), (&[61], [332, 364], 4, minor), (&[], [392, 0], 4, 100 * major + 10 * minor),
        (&[63, 10015], [336, 388], 4, units), (&[57], [344, 624], 4, threads), (&[25], [0, 712], 4, threads / lanes),
        (&[5], [308, 348], 4, clock), (&[10000], [352, 1424], 4, 1_000_000), (&[10017], [0, 0], 4, 100_000),
        // The clock and the bus of memory, the L2, and the alignments of textures.
        (&[60], [312, 608], 4, 1_300_000), (&[59], [316, 612], 4, 8192), (&[19], [340, 616], 4, l2),
        (&[81], [720, 368], 8, 256), (&[82], [728, 376], 8, 256),
        // What it can do: atomics and the like, host and managed memory, concurrent and cooperative kernels, pools and priorities.
        (&[], [356, 1428], 4, 0x1ffff), (&[3], [388, 400], 4, 1), (&[85], [0, 604], 4, 1), (&[90], [0, 728], 4, 1),
        (&[24], [772, 652], 4, 1), (&[9], [780, 676], 4, 1), (&[8], [360, 576], 4, 1), (&[10], [656, 688], 4, 1),
        (&[88], [0, 744], 4, 1), (&[78], [0, 628], 4, 1), (&[2], [0, 600], 4, 1), (&[10018], [0, 0], 4, 1),
    ]
}

pub fn device(number: i32) -> Result<Arc<Device>, Status> {
    let state = &mut *state();
    (number == 0)
        .then(|| state.code.device(&mut state.link))
        .ok_or(INVALID_DEVICE)
}

fn write_text(to: Address, room: i32, text: &str) -> Outcome {
    let room = usize::try_from(room - 1)
        .ok()
        .filter(|_| to != 0)
        .ok_or(INVALID_VALUE)?;
    foreign::write(
        to,
        &[&text.as_bytes()[..text.len().min(room)], &[0]].concat(),
    );
    Ok(())
}

fn write_properties(to: Address, number: i32, layout: Layout) -> Outcome {
    let device = device(number)?;
    write_text(to, 1, "")?;
    foreign::fill(to, SIZES[layout as usize], 0, 1);
    for (_, offsets, size, value) in properties(&device) {
        if let offset @ 1.. = offsets[layout as usize] {
            foreign::write(to + offset, &value.to_le_bytes()[..size]);
        }
    }
    write_text(to, 256, &device.name)?;
    write_text(to + TARGET_AT[layout as usize], 256, &device.target)
}

/// The target and the name of the real runtime's present device.
pub fn real_gpu() -> Option<(String, String)> {
    let (mut bytes, mut number) = (vec![0; 2 * SIZES[1]], 0);
    let (to, asked) = (bytes.as_mut_ptr() as Address, &raw mut number as Address);
    real!(hipGetDevice(asked: Address) -> Status)?;
    let new = real!(hipGetDevicePropertiesR0600(to: Address, number: i32) -> Status)
        .map(|status| (status, Layout::New));
    let (status, layout) = new.or_else(|| {
        Some((
            real!(hipGetDeviceProperties(to: Address, number: i32) -> Status)?,
            Layout::Old,
        ))
    })?;
    let text = |at: usize| {
        Some(
            CStr::from_bytes_until_nul(&bytes[at..])
                .ok()?
                .to_string_lossy()
                .into_owned(),
        )
    };
    text(TARGET_AT[layout as usize])
        .zip(text(0))
        .filter(|_| status == 0)
}

fn error_name(error: Status) -> Text {
    Text::of(match error {
        0 => c"hipSuccess",
        INVALID_VALUE => c"hipErrorInvalidValue",
        OUT_OF_MEMORY => c"hipErrorOutOfMemory",
        INVALID_CONFIGURATION => c"hipErrorInvalidConfiguration",
        INVALID_SYMBOL => c"hipErrorInvalidSymbol",
        INVALID_FUNCTION => c"hipErrorInvalidDeviceFunction",
        INVALID_DEVICE => c"hipErrorInvalidDevice",
        INVALID_IMAGE => c"hipErrorInvalidImage",
        FILE_NOT_FOUND => c"hipErrorFileNotFound",
        ILLEGAL_STATE => c"hipErrorIllegalState",
        NOT_FOUND => c"hipErrorNotFound",
        _ => c"hipErrorUnknown",
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(error: Status) -> Text {
    let real = RUN
        .on_gpu
        .then(|| real!(hipGetErrorName(error: Status) -> Text));
    real.flatten().unwrap_or(error_name(error))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(error: Status) -> Text {
    let real = RUN
        .on_gpu
        .then(|| real!(hipGetErrorString(error: Status) -> Text));
    real.flatten().unwrap_or(error_name(error))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Status {
    let real = RUN.on_gpu.then(|| real!(hipGetLastError() -> Status));
    real.flatten().unwrap_or(LAST_ERROR.replace(0))
}

idle! {
    hipInit hipDeviceSynchronize hipDeviceReset hipSetDeviceFlags hipSetValidDevices hipDeviceSetCacheConfig hipDeviceSetLimit
    hipDeviceSetSharedMemConfig hipDeviceEnablePeerAccess hipDeviceDisablePeerAccess hipProfilerStart hipProfilerStop
    hipCtxDestroy hipCtxSetCurrent hipCtxPushCurrent hipCtxSynchronize hipDevicePrimaryCtxRelease hipDevicePrimaryCtxSetFlags
}

calls! {
    served hipPeekAtLastError | hipExtGetLastError() { Some(LAST_ERROR.get()).filter(|&error| error != 0).map_or(Ok(()), Err) }
    served hipDrvGetErrorName | hipDrvGetErrorString(error: Status, to: At<Text>) { answer(to, error_name(error)) }
    served hipGetDeviceCount(to: At<i32>) { answer(to, 1) }
    served hipGetDevice | hipCtxGetDevice | hipGetDeviceFlags | hipDeviceGetCacheConfig | hipDeviceGetSharedMemConfig
        | hipDeviceCanAccessPeer | hipChooseDevice | hipChooseDeviceR0600 | hipDeviceGetByPCIBusId(to: At<i32>, _a: usize, _b: usize) { answer(to, 0) }
    served hipSetDevice(number: i32) { (number == 0).then_some(()).ok_or(INVALID_DEVICE) }
    served hipDeviceGet(to: At<i32>, number: i32) { device(number).and_then(|_| answer(to, 0)) }
    served hipCtxCreate | hipCtxGetCurrent | hipCtxPopCurrent | hipDevicePrimaryCtxRetain(to: At<Handle>, _a: usize, _b: usize) {
        to.set(CONTEXT);
        Ok(())
    }
    served hipDevicePrimaryCtxGetState(_number: i32, flags: At<u32>, is_active: At<i32>) { answer(flags, 0).and(answer(is_active, 1)) }
    served hipRuntimeGetVersion | hipDriverGetVersion(to: At<i32>) { answer(to, if *IS_BEFORE_6 { 50_700_000 } else { 60_400_000 }) }
    served hipGetDeviceProperties | hipGetDevicePropertiesR0000(to: Address, number: i32) { write_properties(to, number, Layout::Old) }
    served hipGetDevicePropertiesR0600(to: Address, number: i32) { write_properties(to, number, Layout::New) }
    served hipDeviceGetAttribute(to: At<i32>, attribute: i32, number: i32) {
        let found = properties(&*device(number)?).into_iter().find(|(numbers, ..)| numbers.contains(&attribute));
        answer(to, found.map_or(0, |(.., value)| value.try_into().unwrap_or(i32::MAX)))
    }
    served hipDeviceComputeCapability(major: At<i32>, minor: At<i32>, number: i32) {
        let all = properties(&*device(number)?);
        let value = |attribute| all.iter().find(|(numbers, ..)| *numbers == [attribute]).map_or(0, |(.., value)| *value as i32);
        answer(major, value(23)).and(answer(minor, value(61)))
    }
    served hipDeviceGetName(to: Address, room: i32, number: i32) { write_text(to, room, &device(number)?.name) }
    served hipDeviceGetPCIBusId(to: Address, room: i32, _number: i32) { write_text(to, room, "0000:00:00.0") }
    served hipDeviceGetUuid(to: At<[u8; 16]>, _number: i32) { answer(to, [0; 16]) }
    served hipDeviceTotalMem(to: At<usize>, _number: i32) { answer(to, MEMORY_BYTES) }
    served hipDeviceGetLimit(to: At<usize>, limit: i32) { answer(to, if limit == 0 { 1024 } else { 8 << 20 }) }
    served hipDeviceGetStreamPriorityRange(least: At<i32>, most: At<i32>) {
        least.set(1);
        most.set(-1);
        Ok(())
    }
    served hipGetProcAddress(name: Text, to: At<Address>, version: i32, _flags: u64, result: At<i32>) {
        let is_renamed = version >= 600 && [&b"hipGetDeviceProperties"[..], b"hipChooseDevice"].contains(&name.bytes());
        let name = CString::new([name.bytes(), if is_renamed { b"R0600" } else { b"" }].concat());
        let address = foreign::look_up(&name.map_err(|_| INVALID_VALUE)?);
        result.set((address == 0).into());
        answer(to, address).and((address != 0).then_some(()).ok_or(INVALID_VALUE))
    }
}
