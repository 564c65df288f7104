//! The program's modules, kernels and variables. The driver is asked about each when it is first used.

use std::sync::Arc;

use amdgpu::recorder::{Answer, Device, Kernel, Message};
use rustc_hash::FxHashMap;

use crate::calls::device::real_gpu;
use crate::foreign::{self, Address};
use crate::link::{Link, RUN};
use crate::state::Handle;

#[derive(Default)]
pub struct Code {
    device: Option<Arc<Device>>,
    /// As they were registered.
    images: Vec<(Handle, Address)>,
    /// The driver's number for each module that it has read.
    modules: FxHashMap<Handle, usize>,
    /// By the host's stub, or by the handle that a module gave.
    functions: FxHashMap<Handle, Function>,
    /// By the host's shadow.
    pub shadows: FxHashMap<Address, Variable>,
    /// Those that the host has used, by module.
    pub variables: FxHashMap<Handle, FxHashMap<String, Address>>,
}

#[derive(Clone)]
struct Function {
    module: Handle,
    name: String,
    kernel: Option<Arc<Kernel>>,
}

#[derive(Clone)]
pub struct Variable {
    pub module: Handle,
    pub name: String,
    pub size: usize,
}

impl Code {
    pub fn add_image(&mut self, module: Handle, image: Address) {
        self.images.push((module, image));
    }

    pub fn remove(&mut self, module: Handle) {
        self.images.retain(|&(other, _)| other != module);
        self.modules.remove(&module);
        self.variables.remove(&module);
    }

    pub fn add_function(&mut self, function: Handle, module: Handle, name: String) {
        self.functions.insert(
            function,
            Function {
                module,
                name,
                kernel: None,
            },
        );
    }

    pub fn alias(&mut self, function: Handle, stub: Address) -> Option<()> {
        self.functions
            .insert(function, self.functions.get(&stub)?.clone());
        Some(())
    }

    pub fn device(&mut self, link: &mut Link) -> Arc<Device> {
        let ask = || {
            // Libraries register first, and have code for GPUs that the program was not built for.
            let mut images = Vec::from_iter(self.images.iter().map(|&(_, image)| image));
            images.sort_by_cached_key(|&image| !foreign::is_in_executable(image));
            let code = images.into_iter().map(|image| image as u64).collect();
            match link.ask(&Message::Device {
                code,
                real: RUN.on_gpu.then(real_gpu).flatten(),
            }) {
                Answer::Device(device) => Arc::new(device),
                _ => unreachable!("there is always a device"),
            }
        };
        self.device.get_or_insert_with(ask).clone()
    }

    /// Has the driver read it, if it has not yet.
    pub fn module(&mut self, module: Handle, link: &mut Link) -> Option<usize> {
        if !self.modules.contains_key(&module) {
            self.device(link);
            let &(_, image) = self.images.iter().rfind(|&&(other, _)| other == module)?;
            let number = link.number(&Message::Module { code: image as u64 })?;
            self.modules.insert(module, number as usize);
        }
        Some(self.modules[&module])
    }

    /// With its module.
    pub fn kernel(&mut self, function: Handle, link: &mut Link) -> Option<(Arc<Kernel>, Handle)> {
        let known = self.functions.get(&function)?;
        let handle = known.module;
        if let Some(kernel) = &known.kernel {
            return Some((kernel.clone(), handle));
        }
        let name = known.name.clone();
        let module = self.module(handle, link)?;
        let Answer::Kernel(kernel) = link.ask(&Message::Kernel { module, name }) else {
            return None;
        };
        Some((
            self.functions
                .get_mut(&function)?
                .kernel
                .insert(kernel.into())
                .clone(),
            handle,
        ))
    }
}
