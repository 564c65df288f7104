//! The kinds of allocation, copy and fill.

use super::device::{IS_BEFORE_6, MEMORY_BYTES};
use super::modules::variable;
use super::*;
use crate::foreign::{self, Address, real};
use crate::memory::{Copying, Filling, Kind, Rows};
use crate::state::{Work, perform, submit};

const PITCH: usize = 256;
/// No GPU has more.
const MOST_BYTES: usize = 1 << 39;
const POOL: Handle = 0x200;
const DEVICE_TO_HOST: i32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
struct Pitched {
    start: Address,
    pitch: usize,
    width: usize,
    height: usize,
}

/// `hipMemcpy3DParms`: the source, and then the target.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Boxes {
    sides: [Side; 2],
    extent: Extent,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Side {
    array: Handle,
    position: [usize; 3],
    memory: Pitched,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Extent([usize; 3]);

#[repr(C)]
#[derive(Clone, Copy)]
struct PointerAttributes {
    kind: i32,
    device: i32,
    on_device: Address,
    on_host: Address,
    is_managed: i32,
    flags: u32,
}

pub fn allocate(to: At<Address>, bytes: usize, kind: Kind) -> Outcome {
    let mut storage = None;
    if !RUN.on_gpu {
        if bytes > 0 {
            storage = Some(
                foreign::allocate(bytes)
                    .filter(|_| bytes <= MOST_BYTES)
                    .ok_or(OUT_OF_MEMORY)?,
            );
        }
        to.set(
            storage
                .as_ref()
                .map_or(0, |storage| storage.as_ptr() as Address),
        );
    }
    if let start @ 1.. = to.get().ok_or(INVALID_VALUE)? {
        state().memory.add(start, bytes, kind, storage);
    }
    Ok(())
}

fn allocate_rows(to: At<Address>, pitch: At<usize>, width: usize, height: usize) -> Outcome {
    if !RUN.on_gpu {
        pitch.set(width.checked_next_multiple_of(PITCH).ok_or(OUT_OF_MEMORY)?);
    }
    allocate(
        to,
        pitch.get().ok_or(INVALID_VALUE)?.saturating_mul(height),
        Kind::Device,
    )
}

pub fn copy_rows(to: Rows, from: Rows, width: usize, height: usize) -> Result<Work, Status> {
    if width == 0 || height == 0 {
        return Ok(Work::Nothing);
    }
    let memory = &state().memory;
    let fits = memory.holds(to, width, height) && memory.holds(from, width, height);
    fits.then_some(Work::Copy(Copying {
        to,
        from,
        width,
        height,
    }))
    .ok_or(INVALID_VALUE)
}

pub fn copy(to: Address, from: Address, bytes: usize) -> Result<Work, Status> {
    copy_rows(Rows::at(to), Rows::at(from), bytes, 1)
}

pub fn copy_boxes(boxes: At<Boxes>) -> Result<Work, Status> {
    let Boxes {
        sides,
        extent: Extent([width, height, depth]),
    } = boxes.get().ok_or(INVALID_VALUE)?;
    let slice = |layer: usize| {
        let [from, to] = sides.map(
            |Side {
                 position: [x, y, z],
                 memory,
                 ..
             }| Rows {
                start: memory.start + x + (y + (z + layer) * memory.height) * memory.pitch,
                pitch: memory.pitch,
            },
        );
        copy_rows(to, from, width, height)
    };
    (0..depth)
        .map(slice)
        .collect::<Result<_, _>>()
        .map(Work::Graph)
}

/// `size` is that of an element, and `width` counts those.
pub fn fill_rows(
    to: Rows,
    value: u32,
    size: usize,
    width: usize,
    height: usize,
) -> Result<Work, Status> {
    let width = width.saturating_mul(size);
    if width == 0 || height == 0 {
        return Ok(Work::Nothing);
    }
    let fits = size <= 4 && state().memory.holds(to, width, height);
    fits.then_some(Work::Fill(Filling {
        to,
        width,
        height,
        value,
        size,
    }))
    .ok_or(INVALID_VALUE)
}

fn fill(to: Address, value: u32, size: usize, count: usize) -> Result<Work, Status> {
    fill_rows(Rows::at(to), value, size, count, 1)
}

fn fill_box(
    to: Pitched,
    value: u32,
    Extent([width, height, depth]): Extent,
) -> Result<Work, Status> {
    let slice = |layer: usize| {
        fill_rows(
            Rows {
                start: to.start + layer * to.height * to.pitch,
                pitch: to.pitch,
            },
            value,
            1,
            width,
            height,
        )
    };
    (0..depth)
        .map(slice)
        .collect::<Result<_, _>>()
        .map(Work::Graph)
}

fn now(work: Result<Work, Status>) -> Outcome {
    work.map(|work| perform(&work))
}

pub fn on(stream: Handle, work: Result<Work, Status>) -> Outcome {
    work.map(|work| submit(stream, work))
}

/// Once all that was asked for is done.
pub fn read_from_gpu(from: Address, length: usize) -> Option<Vec<u8>> {
    let (mut bytes, kind) = (vec![0; length], DEVICE_TO_HOST);
    let to = bytes.as_mut_ptr() as Address;
    real!(hipDeviceSynchronize() -> Status)?;
    (real!(hipMemcpy(to: Address, from: Address, length: usize, kind: i32) -> Status)? == 0)
        .then_some(bytes)
}

/// With the start and the size of its allocation.
fn attributes(address: Address) -> Result<(PointerAttributes, Address, usize), Status> {
    let memory = &state().memory;
    let (start, allocation) = memory.find(address).ok_or(INVALID_VALUE)?;
    let kind = match allocation.kind {
        Kind::Pinned => 1,
        Kind::Device => 2,
        Kind::Managed => 3 - i32::from(*IS_BEFORE_6),
    };
    let attributes = PointerAttributes {
        kind: kind - i32::from(*IS_BEFORE_6),
        device: 0,
        on_device: address,
        on_host: if allocation.kind == Kind::Device {
            0
        } else {
            address
        },
        is_managed: (allocation.kind == Kind::Managed).into(),
        flags: 0,
    };
    Ok((attributes, start, allocation.bytes))
}

idle! {
    hipMemAdvise hipMemAdvise_v2 hipMemPrefetchAsync hipMemPrefetchAsync_v2 hipStreamAttachMemAsync hipPointerSetAttribute
    hipDeviceSetMemPool hipMemPoolSetAttribute hipMemPoolSetAccess hipMemPoolTrimTo hipMemPoolDestroy
}

calls! {
    noted hipMalloc(to: At<Address>, bytes: usize) { allocate(to, bytes, Kind::Device) }
    noted hipExtMallocWithFlags(to: At<Address>, bytes: usize, _flags: u32) { allocate(to, bytes, Kind::Device) }
    noted hipMallocAsync(to: At<Address>, bytes: usize, _stream: Handle) { allocate(to, bytes, Kind::Device) }
    noted hipMallocFromPoolAsync(to: At<Address>, bytes: usize, _pool: Handle, _stream: Handle) { allocate(to, bytes, Kind::Device) }
    noted hipMallocManaged(to: At<Address>, bytes: usize, _flags: u32) { allocate(to, bytes, Kind::Managed) }
    noted hipHostMalloc | hipHostAlloc | hipMallocHost | hipMemAllocHost(to: At<Address>, bytes: usize, _flags: u32) {
        allocate(to, bytes, Kind::Pinned)
    }
    noted hipMallocPitch | hipMemAllocPitch(to: At<Address>, pitch: At<usize>, width: usize, height: usize, _element: u32) {
        allocate_rows(to, pitch, width, height)
    }
    noted hipMalloc3D(to: At<usize>, extent: Extent) {
        let [width, height, depth] = extent.0;
        to.index(2).set(width);
        to.index(3).set(height);
        allocate_rows(to, to.index(1), width, height.saturating_mul(depth))
    }
    noted hipHostRegister(start: Address, bytes: usize, _flags: u32) {
        state().memory.add(start, bytes, Kind::Pinned, None);
        Ok(())
    }
    noted hipFree | hipHostFree | hipFreeHost | hipHostUnregister(start: Address) {
        (start == 0 || state().memory.remove(start)).then_some(()).ok_or(INVALID_VALUE)
    }
    noted hipFreeAsync(start: Address, stream: Handle) {
        let mut state = state();
        // A graph that is being captured needs it each time that it runs.
        (start == 0 || state.graphs.is_capturing(stream) || state.memory.remove(start)).then_some(()).ok_or(INVALID_VALUE)
    }

    noted hipMemcpy | hipMemcpy_spt | hipMemcpyHtoD | hipMemcpyDtoH | hipMemcpyDtoD(to: Address, from: Address, bytes: usize, _kind: i32) {
        now(copy(to, from, bytes))
    }
    noted hipMemcpyAsync | hipMemcpyAsync_spt | hipMemcpyWithStream(to: Address, from: Address, bytes: usize, _kind: i32, stream: Handle) {
        on(stream, copy(to, from, bytes))
    }
    noted hipMemcpyHtoDAsync | hipMemcpyDtoHAsync | hipMemcpyDtoDAsync(to: Address, from: Address, bytes: usize, stream: Handle) {
        on(stream, copy(to, from, bytes))
    }
    noted hipMemcpyPeer(to: Address, _device: i32, from: Address, _other: i32, bytes: usize) { now(copy(to, from, bytes)) }
    noted hipMemcpyPeerAsync(to: Address, _device: i32, from: Address, _other: i32, bytes: usize, stream: Handle) {
        on(stream, copy(to, from, bytes))
    }
    noted hipMemcpy2D | hipMemcpy2D_spt(to: Address, pitch: usize, from: Address, its_pitch: usize, width: usize, height: usize, _kind: i32) {
        now(copy_rows(Rows { start: to, pitch }, Rows { start: from, pitch: its_pitch }, width, height))
    }
    noted hipMemcpy2DAsync | hipMemcpy2DAsync_spt(
        to: Address, pitch: usize, from: Address, its_pitch: usize, width: usize, height: usize, _kind: i32, stream: Handle
    ) {
        on(stream, copy_rows(Rows { start: to, pitch }, Rows { start: from, pitch: its_pitch }, width, height))
    }
    noted hipMemcpy3D | hipMemcpy3D_spt(boxes: At<Boxes>) { now(copy_boxes(boxes)) }
    noted hipMemcpy3DAsync | hipMemcpy3DAsync_spt(boxes: At<Boxes>, stream: Handle) { on(stream, copy_boxes(boxes)) }
    noted hipMemcpyToSymbol | hipMemcpyToSymbol_spt(symbol: Address, from: Address, bytes: usize, offset: usize, _kind: i32) {
        now(copy(variable(symbol)?.0 + offset, from, bytes))
    }
    noted hipMemcpyToSymbolAsync | hipMemcpyToSymbolAsync_spt(symbol: Address, from: Address, bytes: usize, offset: usize, _kind: i32, stream: Handle) {
        on(stream, copy(variable(symbol)?.0 + offset, from, bytes))
    }
    noted hipMemcpyFromSymbol | hipMemcpyFromSymbol_spt(to: Address, symbol: Address, bytes: usize, offset: usize, _kind: i32) {
        now(copy(to, variable(symbol)?.0 + offset, bytes))
    }
    noted hipMemcpyFromSymbolAsync | hipMemcpyFromSymbolAsync_spt(to: Address, symbol: Address, bytes: usize, offset: usize, _kind: i32, stream: Handle) {
        on(stream, copy(to, variable(symbol)?.0 + offset, bytes))
    }

    noted hipMemset | hipMemset_spt | hipMemsetD8(to: Address, value: u32, count: usize) { now(fill(to, value, 1, count)) }
    noted hipMemsetD16(to: Address, value: u32, count: usize) { now(fill(to, value, 2, count)) }
    noted hipMemsetD32(to: Address, value: u32, count: usize) { now(fill(to, value, 4, count)) }
    noted hipMemsetAsync | hipMemsetAsync_spt | hipMemsetD8Async(to: Address, value: u32, count: usize, stream: Handle) {
        on(stream, fill(to, value, 1, count))
    }
    noted hipMemsetD16Async(to: Address, value: u32, count: usize, stream: Handle) { on(stream, fill(to, value, 2, count)) }
    noted hipMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) { on(stream, fill(to, value, 4, count)) }
    noted hipMemset2D | hipMemset2D_spt(start: Address, pitch: usize, value: u32, width: usize, height: usize) {
        now(fill_rows(Rows { start, pitch }, value, 1, width, height))
    }
    noted hipMemset2DAsync | hipMemset2DAsync_spt(start: Address, pitch: usize, value: u32, width: usize, height: usize, stream: Handle) {
        on(stream, fill_rows(Rows { start, pitch }, value, 1, width, height))
    }
    noted hipMemset3D | hipMemset3D_spt(to: Pitched, value: u32, extent: Extent) { now(fill_box(to, value, extent)) }
    noted hipMemset3DAsync | hipMemset3DAsync_spt(to: Pitched, value: u32, extent: Extent, stream: Handle) {
        on(stream, fill_box(to, value, extent))
    }

    served hipMemGetInfo(free: At<usize>, all: At<usize>) {
        [free, all].into_iter().for_each(|to| to.set(MEMORY_BYTES));
        Ok(())
    }
    served hipHostGetDevicePointer(to: At<Address>, on_host: Address, _flags: u32) { answer(to, on_host) }
    served hipHostGetFlags(to: At<u32>, _on_host: Address) { answer(to, 0) }
    served hipDeviceGetDefaultMemPool | hipDeviceGetMemPool | hipMemPoolCreate(to: At<Handle>, _of: usize) { answer(to, POOL) }
    served hipMemPoolGetAttribute(_pool: Handle, attribute: i32, to: Address) {
        if attribute < 4 { answer(At::new(to), 0u32) } else { answer(At::new(to), 0u64) }
    }
    served hipPointerGetAttributes(to: At<PointerAttributes>, address: Address) {
        let unregistered = PointerAttributes { kind: 0, device: -2, on_device: 0, on_host: 0, is_managed: 0, flags: 0 };
        match attributes(address) {
            Err(_) if !*IS_BEFORE_6 => answer(to, unregistered),
            found => answer(to, found?.0),
        }
    }
    served hipPointerGetAttribute(to: Address, attribute: i32, address: Address) {
        let (found, start, bytes) = attributes(address)?;
        match attribute {
            2 => answer(At::new(to), found.kind),
            3 => answer(At::new(to), found.on_device),
            4 => answer(At::new(to), found.on_host),
            8 => answer(At::new(to), found.is_managed),
            9 => answer(At::new(to), found.device),
            11 => answer(At::new(to), start),
            12 => answer(At::new(to), bytes),
            _ => Err(INVALID_VALUE),
        }
    }
    served hipMemGetAddressRange(base: At<Address>, size: At<usize>, address: Address) {
        let (_, start, bytes) = attributes(address)?;
        base.set(start);
        size.set(bytes);
        Ok(())
    }
    served hipMemPtrGetInfo(address: Address, size: At<usize>) { answer(size, attributes(address)?.2) }
}
