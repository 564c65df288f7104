//! The code that a program registers or loads, its variables, and questions about its kernels.

use std::sync::Arc;

use amdgpu::recorder::{Kernel, Message};

use super::device::device;
use super::memory::allocate;
use super::*;
use crate::code::Variable;
use crate::foreign::{self, Address, real};
use crate::memory::Kind;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct FunctionAttributes {
    binary_version: i32,
    cache_mode: i32,
    constant_bytes: usize,
    scratch_bytes: usize,
    most_dynamic_lds_bytes: u32,
    most_threads: u32,
    vgprs: u32,
    carveout: i32,
    ptx_version: i32,
    lds_bytes: usize,
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: At<Address>) -> Handle {
    let real = RUN
        .on_gpu
        .then(|| real!(__hipRegisterFatBinary(wrapper: At<Address>) -> Handle));
    let mut state = state();
    let module = real.flatten().unwrap_or_else(|| state.new_handle());
    // The address of the code follows a magic number and a version.
    state
        .code
        .add_image(module, wrapper.index(1).get().unwrap_or(0));
    module
}

fn load(to: At<Handle>, image: Address) -> Outcome {
    let module = handle(to)?;
    let state = &mut *state();
    state.code.add_image(module, image);
    // The image may be gone by the first launch.
    state
        .code
        .module(module, &mut state.link)
        .map(drop)
        .ok_or(INVALID_IMAGE)
}

/// Gives it memory when it is first used. `real` says where the real runtime has it.
fn place(
    Variable { module, name, size }: Variable,
    real: impl FnOnce(At<Address>),
) -> Result<(Address, usize), Status> {
    if let Some(&address) = state()
        .code
        .variables
        .get(&module)
        .and_then(|all| all.get(&name))
    {
        return Ok((address, size));
    }
    let mut address = 0;
    let to = At::new(&raw mut address as Address);
    if RUN.on_gpu {
        real(to);
    }
    allocate(to, size, Kind::Device)?;
    state()
        .code
        .variables
        .entry(module)
        .or_default()
        .insert(name, address);
    Ok((address, size))
}

/// Its address and its size, by the host's shadow of it.
pub fn variable(shadow: Address) -> Result<(Address, usize), Status> {
    let variable = state()
        .code
        .shadows
        .get(&shadow)
        .cloned()
        .ok_or(INVALID_SYMBOL)?;
    place(variable, |to| {
        real!(hipGetSymbolAddress(to: At<Address>, shadow: Address) -> Status);
    })
}

/// With its module.
pub fn kernel(function: Handle) -> Result<(Arc<Kernel>, Handle), Status> {
    let state = &mut *state();
    state
        .code
        .kernel(function, &mut state.link)
        .ok_or(INVALID_FUNCTION)
}

fn blocks_in_unit(function: Handle, threads: u32, dynamic_lds_bytes: usize) -> Result<u32, Status> {
    let question = Message::Occupancy {
        kernel: kernel(function)?.0.number,
        threads,
        dynamic_lds_bytes: dynamic_lds_bytes.try_into().unwrap_or(u32::MAX),
    };
    Ok(state().link.number(&question).ok_or(INVALID_VALUE)? as u32)
}

fn attributes(function: Handle) -> Result<FunctionAttributes, Status> {
    let (kernel, _) = kernel(function)?;
    Ok(FunctionAttributes {
        scratch_bytes: kernel.scratch_bytes as usize,
        most_dynamic_lds_bytes: device(0)?.lds_bytes.saturating_sub(kernel.lds_bytes),
        most_threads: kernel.most_threads,
        vgprs: kernel.vgprs,
        lds_bytes: kernel.lds_bytes as usize,
        ..FunctionAttributes::default()
    })
}

/// For the Python package, since Triton's kernels share their names.
#[unsafe(no_mangle)]
extern "C" fn wavefit_specialise(function: Handle, key: Text) -> Status {
    status(kernel(function).map(|(kernel, _)| {
        state().link.tell(&Message::Specialisation {
            kernel: kernel.number,
            key: key.string(),
        })
    }))
}

idle! { hipFuncSetAttribute hipFuncSetCacheConfig hipFuncSetSharedMemConfig __hipRegisterTexture __hipRegisterSurface }

calls! {
    registered __hipUnregisterFatBinary(module: Handle) {
        state().code.remove(module);
        Ok(())
    }
    registered __hipRegisterFunction(
        module: Handle, stub: Address, _symbol: Text, name: Text, _limit: u32, _a: usize, _b: usize, _c: usize, _d: usize, _e: usize
    ) {
        state().code.add_function(stub, module, name.string());
        Ok(())
    }
    registered __hipRegisterVar(module: Handle, shadow: Address, _own: Text, name: Text, _a: i32, size: usize, _b: i32, _c: i32) {
        state().code.shadows.insert(shadow, Variable { module, name: name.string(), size });
        Ok(())
    }
    served __hipRegisterManagedVar(_module: Handle, to: At<Address>, first_value: Address, _name: Text, size: usize, _alignment: u32) {
        allocate(to, size, Kind::Managed).map(|()| foreign::copy(to.get().unwrap_or(0), first_value, size))
    }
    noted hipGetSymbolAddress(to: At<Address>, shadow: Address) { answer(to, variable(shadow)?.0) }
    served hipGetSymbolSize(to: At<usize>, shadow: Address) { answer(to, variable(shadow)?.1) }

    noted hipModuleLoadData | hipModuleLoadFatBinary(to: At<Handle>, image: Address) { load(to, image) }
    noted hipModuleLoadDataEx(to: At<Handle>, image: Address, _count: u32, _options: Address, _values: Address) { load(to, image) }
    noted hipModuleLoad(to: At<Handle>, path: Text) {
        let image = std::fs::read(path.path()).map_err(|_| FILE_NOT_FOUND)?;
        load(to, image.as_ptr() as Address)
    }
    noted hipModuleUnload(module: Handle) {
        state().code.remove(module);
        Ok(())
    }
    noted hipModuleGetFunction(to: At<Handle>, module: Handle, name: Text) {
        let function = handle(to)?;
        state().code.add_function(function, module, name.string());
        kernel(function).map(drop).map_err(|_| NOT_FOUND)
    }
    noted hipGetFuncBySymbol(to: At<Handle>, stub: Address) {
        let function = handle(to)?;
        state().code.alias(function, stub).ok_or(INVALID_FUNCTION)
    }
    noted hipModuleGetGlobal(to: At<Address>, bytes: At<usize>, module: Handle, name: Text) {
        let size = {
            let state = &mut *state();
            let number = state.code.module(module, &mut state.link).ok_or(NOT_FOUND)?;
            state.link.number(&Message::Variable { module: number, name: name.string() }).ok_or(NOT_FOUND)?
        };
        let variable = Variable { module, name: name.string(), size: size as usize };
        let (address, size) = place(variable, |own| own.set(to.get().unwrap_or(0)))?;
        to.set(address);
        bytes.set(size);
        Ok(())
    }

    served hipFuncGetAttributes(to: At<FunctionAttributes>, function: Handle) { answer(to, attributes(function)?) }
    served hipFuncGetAttribute(to: At<u32>, attribute: usize, function: Handle) {
        let own = attributes(function)?;
        let values = [own.most_threads, own.lds_bytes as u32, 0, own.scratch_bytes as u32, own.vgprs, 0, 0, 0, own.most_dynamic_lds_bytes];
        answer(to, values.get(attribute as u32 as usize).copied().unwrap_or(0))
    }
    served hipOccupancyMaxActiveBlocksPerMultiprocessor | hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        to: At<u32>, function: Handle, threads: u32, dynamic_lds_bytes: usize, _flags: u32
    ) {
        answer(to, blocks_in_unit(function, threads, dynamic_lds_bytes)?)
    }
    served hipOccupancyMaxPotentialBlockSize | hipModuleOccupancyMaxPotentialBlockSize | hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        grid: At<u32>, block: At<u32>, function: Handle, dynamic_lds_bytes: usize, limit: u32, _flags: u32
    ) {
        let (device, mut best) = (device(0)?, (0, 0));
        let most = kernel(function)?.0.most_threads.min(if limit == 0 { u32::MAX } else { limit });
        for threads in (1..=most).filter(|&threads| threads % device.wave_size == 0 || threads == most) {
            let blocks = blocks_in_unit(function, threads, dynamic_lds_bytes)?;
            if blocks * threads >= best.0 * best.1 {
                best = (blocks, threads);
            }
        }
        answer(grid, best.0 * device.units).and(answer(block, best.1))
    }
}
