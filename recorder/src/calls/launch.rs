//! The ways to launch a kernel.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use amdgpu::MAX_WORKGROUP_SIZE;

use super::memory::on;
use super::modules::kernel;
use super::*;
use crate::foreign::{self, Address};
use crate::state::{Call, Work};

/// The keys in a launch's `extra`.
const BUFFER: usize = 1;
const BUFFER_SIZE: usize = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dim3(pub [u32; 3]);

/// It is also how `hipLaunchConfig_t` begins.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub dynamic_lds_bytes: u32,
    pub stream: Handle,
}

thread_local! {
    /// Those of `<<<...>>>`, which can nest. A destructor would run before the last launches of a thread.
    static SHAPES: RefCell<ManuallyDrop<Vec<Shape>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// The arguments come as a pointer to each, or else laid out already among the `extra`.
pub fn call(
    function: Handle,
    shape: Shape,
    each: At<Address>,
    extra: At<Address>,
) -> Result<Work, Status> {
    let (Dim3(grid), Dim3(block)) = (shape.grid, shape.block);
    if grid.contains(&0)
        || !(1..=MAX_WORKGROUP_SIZE).contains(&block.into_iter().fold(1, u32::saturating_mul))
    {
        return Err(INVALID_CONFIGURATION);
    }
    let (kernel, module) = kernel(function)?;
    let mut arguments = vec![
        0;
        kernel
            .arguments
            .iter()
            .map(|own| own.offset + own.size)
            .max()
            .unwrap_or(0)
    ];
    let start = arguments.as_mut_ptr() as Address;
    let keys = || {
        (0..).step_by(2).map_while(|at| {
            extra
                .index(at)
                .get()
                .filter(|key| [BUFFER, BUFFER_SIZE].contains(key))
                .map(|key| (key, at))
        })
    };
    let value = |wanted| {
        extra
            .index(keys().find(|&(key, _)| key == wanted)?.1 + 1)
            .get()
    };
    if let Some(buffer) = value(BUFFER) {
        let size = value(BUFFER_SIZE).and_then(|size| At::<u32>::new(size).get());
        foreign::copy(
            start,
            buffer,
            size.map_or(usize::MAX, |size| size as usize)
                .min(arguments.len()),
        );
    } else {
        for (at, own) in kernel.arguments.iter().enumerate() {
            foreign::copy(
                start + own.offset,
                each.index(at).get().ok_or(INVALID_VALUE)?,
                own.size,
            );
        }
    }
    let dynamic_lds_bytes = shape.dynamic_lds_bytes;
    Ok(Work::Kernel(
        Call {
            function,
            module,
            kernel,
            grid,
            block,
            dynamic_lds_bytes,
            arguments,
        }
        .into(),
    ))
}

fn launch(
    function: Handle,
    [grid, block]: [[u32; 3]; 2],
    lds: usize,
    stream: Handle,
    each: At<Address>,
    extra: At<Address>,
) -> Outcome {
    let shape = Shape {
        grid: Dim3(grid),
        block: Dim3(block),
        dynamic_lds_bytes: lds as u32,
        stream,
    };
    on(stream, call(function, shape, each, extra))
}

calls! {
    served __hipPushCallConfiguration(grid: Dim3, block: Dim3, lds: usize, stream: Handle) {
        SHAPES.with_borrow_mut(|shapes| shapes.push(Shape { grid, block, dynamic_lds_bytes: lds as u32, stream }));
        Ok(())
    }
    served __hipPopCallConfiguration(grid: At<Dim3>, block: At<Dim3>, lds: At<usize>, stream: At<Handle>) {
        let shape = SHAPES.with_borrow_mut(|shapes| shapes.pop()).ok_or(INVALID_CONFIGURATION)?;
        grid.set(shape.grid);
        block.set(shape.block);
        lds.set(shape.dynamic_lds_bytes as usize);
        answer(stream, shape.stream)
    }
    noted hipLaunchKernel | hipLaunchKernel_spt | hipLaunchCooperativeKernel | hipLaunchCooperativeKernel_spt(
        function: Handle, grid: Dim3, block: Dim3, each: At<Address>, lds: usize, stream: Handle
    ) {
        launch(function, [grid.0, block.0], lds, stream, each, At::new(0))
    }
    noted hipExtLaunchKernel(
        function: Handle, grid: Dim3, block: Dim3, each: At<Address>, lds: usize, stream: Handle, _start: Handle, _stop: Handle, _flags: i32
    ) {
        launch(function, [grid.0, block.0], lds, stream, each, At::new(0))
    }
    noted hipLaunchKernelExC(shape: At<Shape>, function: Handle, each: At<Address>) {
        let shape = shape.get().ok_or(INVALID_VALUE)?;
        on(shape.stream, call(function, shape, each, At::new(0)))
    }
    noted hipDrvLaunchKernelEx(shape: At<Shape>, function: Handle, each: At<Address>, extra: At<Address>) {
        let shape = shape.get().ok_or(INVALID_VALUE)?;
        on(shape.stream, call(function, shape, each, extra))
    }
    noted hipModuleLaunchKernel(
        function: Handle, x: u32, y: u32, z: u32, wide: u32, high: u32, deep: u32, lds: u32, stream: Handle, each: At<Address>, extra: At<Address>
    ) {
        launch(function, [[x, y, z], [wide, high, deep]], lds as usize, stream, each, extra)
    }
    noted hipModuleLaunchCooperativeKernel(
        function: Handle, x: u32, y: u32, z: u32, wide: u32, high: u32, deep: u32, lds: u32, stream: Handle, each: At<Address>
    ) {
        launch(function, [[x, y, z], [wide, high, deep]], lds as usize, stream, each, At::new(0))
    }
    // Their grid counts threads. Before ROCm 6 they had the names of C++.
    noted hipExtModuleLaunchKernel | hipHccModuleLaunchKernel
        | _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
        | _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_(
        function: Handle, x: u32, y: u32, z: u32, wide: u32, high: u32, deep: u32, lds: usize, stream: Handle,
        each: At<Address>, extra: At<Address>, _start: Handle, _stop: Handle, _flags: u32
    ) {
        let grid = [(x, wide), (y, high), (z, deep)].map(|(threads, block)| threads.div_ceil(block.max(1)));
        launch(function, [grid, [wide, high, deep]], lds, stream, each, extra)
    }
}
