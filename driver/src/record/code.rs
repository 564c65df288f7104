//! The program's GPU code, read for the recorder: which GPU to stand in for, and what each kernel takes and does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use amdgpu::Processor;
use amdgpu::product::{PRODUCTS, Product};
use amdgpu::recorder::{self, Device, Parameter, Pointers};
use anyhow::{Context, Result, ensure};
use isa::assembly::Assembly;
use isa::elf::{self, Elf};
use isa::metadata::{Argument, Metadata};
use object::read::elf::FileHeader;
use object::{LittleEndian, elf::FileHeader64};

use super::server::Peer;
use crate::containers::{MachineCode, Reader, binary, bundle};
use crate::measure::time::resident_groups;
use crate::model::{Kernel, Launch, Target};
use crate::system::{Runner, files};
use crate::toolchain;

/// Enough of an image to tell its length.
const HEAD_BYTES: u64 = 64 << 10;
/// How many images are looked into, for a GPU that there is a model of.
const MOST_ASKED: usize = 4;

#[derive(Clone)]
pub struct Gpu {
    pub target: Target,
    pub product: Option<&'static Product>,
}

pub struct Code<'a> {
    runner: &'a Runner,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    gpu: Option<Gpu>,
    /// The code objects of each, for the GPU.
    modules: Vec<Vec<Arc<CodeObject>>>,
    kernels: Vec<Kernel>,
    warnings: BTreeSet<String>,
}

struct CodeObject {
    bytes: Vec<u8>,
    kernels: Vec<Kernel>,
    metadata: Vec<Metadata<Vec<Argument>>>,
}

impl Gpu {
    pub fn named(name: &str) -> Result<Gpu> {
        let product = Product::named(name);
        let target = product
            .map_or(name, |product| product.processor)
            .parse::<Target>()
            .ok();
        let names = Vec::from_iter(PRODUCTS.iter().map(|product| product.name)).join(", ");
        let target = target.filter(|target| target.facts().is_some());
        let target = target
            .with_context(|| format!("--gpu takes a target such as gfx942, or one of {names}"))?;
        Ok(Gpu {
            product: product.or(Product::default_for(&target.processor)),
            target,
        })
    }

    fn of(target: Target) -> Gpu {
        Gpu {
            product: Product::default_for(&target.processor),
            target,
        }
    }

    pub fn name(&self) -> &str {
        self.product
            .map_or(&self.target.processor, |product| product.name)
    }

    fn device(&self) -> Device {
        let (product, processor) = (self.product.unwrap_or(&PRODUCTS[0]), self.target.facts());
        let gpu = amdgpu::Gpu::with_features(
            processor
                .or(Processor::named(product.processor))
                .expect("it is in the table"),
            "",
        );
        Device {
            name: format!("AMD {}", self.name()),
            target: self.target.to_string(),
            units: product.compute_units / gpu.units(),
            wave_size: gpu.wave_size,
            threads_in_unit: gpu.processor.max_waves * gpu.simds() * gpu.wave_size,
            lds_bytes: gpu.processor.lds_bytes,
            l2_bytes: product.l2_bytes,
            kilohertz: (product.gigahertz * 1e6) as u32,
        }
    }
}

/// The code objects of a bundle in the program's memory, or a lone one. `is_wanted` chooses by their targets.
fn image(
    peer: &mut Peer,
    address: u64,
    is_wanted: &(dyn Fn(&Target) -> bool + Sync),
) -> Result<Vec<Arc<CodeObject>>> {
    let head = peer.read(address, HEAD_BYTES)?;
    let header = FileHeader64::<LittleEndian>::parse(&*head).ok();
    let of_elf = header.map(|header| {
        header
            .e_shoff(LittleEndian)
            .saturating_add(u64::from(header.e_shnum(LittleEndian)) * 64)
    });
    let length = of_elf
        .or(bundle::length(&head))
        .filter(|&length| length <= files::MAX_BYTES);
    let bytes = peer.read(
        address,
        length
            .context("it is neither a code object nor an offload bundle that states its length")?,
    )?;
    let found = Mutex::new(Vec::new());
    let visit = |code: MachineCode, kernels: &mut [Kernel]| {
        if let MachineCode::Object(bytes) = code
            && kernels.iter().all(|kernel| is_wanted(&kernel.target_id()))
        {
            let metadata = elf::notes(&Elf::parse(bytes)?)?;
            let object = CodeObject {
                bytes: bytes.into(),
                kernels: kernels.into(),
                metadata,
            };
            found
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(object.into());
        }
        Ok(())
    };
    binary::read(
        &bytes,
        Reader {
            counts_instructions: false,
            visit: &visit,
        },
    )?;
    Ok(found.into_inner().unwrap_or_else(PoisonError::into_inner))
}

impl CodeObject {
    fn target(&self) -> Option<Target> {
        Some(self.kernels.first()?.target_id())
    }

    fn pointers(&self, runner: &Runner, kernel: &Kernel) -> Result<Pointers> {
        let listing = toolchain::listing(
            runner,
            MachineCode::Object(&self.bytes),
            &[&mut kernel.clone()],
        )?;
        let assembly = Assembly::parse(&listing.text)?;
        let functions = assembly.by_name();
        let function = functions
            .get(&*kernel.name)
            .context("its code cannot be read")?;
        ensure!(!function.instructions.is_empty(), "it has no code");
        Ok(estimate::Code::new(function, &functions, &listing.lines)
            .pointers(&listing.inputs(&assembly, &kernel.name)))
    }
}

impl<'a> Code<'a> {
    pub fn new(runner: &'a Runner, gpu: Option<Gpu>) -> Code<'a> {
        Code {
            runner,
            known: Mutex::new(Known {
                gpu,
                ..Known::default()
            }),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn gpu(&self) -> Gpu {
        self.known()
            .gpu
            .clone()
            .unwrap_or(Gpu::of(Target::new("gfx942")))
    }

    pub fn warnings(&self) -> BTreeSet<String> {
        self.known().warnings.clone()
    }

    pub fn kernel(&self, number: usize) -> Option<Kernel> {
        self.known().kernels.get(number).cloned()
    }

    /// The first process that asks decides for all.
    pub fn device(
        &self,
        peer: &mut Peer,
        images: &[u64],
        real: Option<(String, String)>,
    ) -> Device {
        let real = real.and_then(|(target, name)| Some((target.parse::<Target>().ok()?, name)));
        let real = real.map(|(target, name)| Gpu {
            product: Product::known_as(&name, &target.processor),
            target,
        });
        let choose = || {
            let objects = images
                .iter()
                .take(MOST_ASKED)
                .flat_map(|&address| image(peer, address, &|_| true).unwrap_or_default());
            let all = Vec::from_iter(objects.filter_map(|object| object.target()).map(Gpu::of));
            all.iter()
                .find(|gpu| gpu.product.is_some())
                .or(all.first())
                .cloned()
        };
        let decided = self.known().gpu.clone();
        let gpu = decided.or(real).or_else(choose).unwrap_or(self.gpu());
        self.known().gpu.get_or_insert(gpu).device()
    }

    pub fn add_module(&self, peer: &mut Peer, address: u64) -> Option<u64> {
        let wanted = self.gpu().target;
        let mut read = || {
            let own = image(peer, address, &|target| target.agrees_with(&wanted))?;
            if own.iter().any(|object| object.target().is_some()) {
                return Ok(own);
            }
            // Arguments are the same on every GPU.
            let others = image(peer, address, &|_| true)?;
            if let Some(other) = others.iter().find_map(|object| object.target()) {
                self.known().warnings.insert(format!(
                    "some of the program has no code for {wanted}, so that for {other} stood in"
                ));
            }
            anyhow::Ok(others)
        };
        let objects = read().inspect_err(|error| {
            self.known().warnings.insert(format!(
                "some of the program's GPU code cannot be read, so its launches fail: {error:#}"
            ));
        });
        let modules = &mut self.known().modules;
        modules.push(objects.ok()?);
        Some(modules.len() as u64 - 1)
    }

    pub fn add_kernel(&self, module: usize, name: &str) -> Option<recorder::Kernel> {
        let objects = self.known().modules.get(module)?.clone();
        let own = |object: &Arc<CodeObject>| {
            object
                .kernels
                .iter()
                .find(|kernel| kernel.name == name)
                .cloned()
        };
        let (object, kernel) = objects
            .iter()
            .find_map(|object| Some((object, own(object)?)))?;
        let entry = object
            .metadata
            .iter()
            .flat_map(Metadata::kernels)
            .find(|entry| entry.name() == name)?;
        let arguments = entry
            .signature()
            .arguments
            .into_iter()
            .filter(|argument| !argument.is_hidden());
        let pointers = object.pointers(self.runner, &kernel).unwrap_or_else(|error| {
            let warning = format!("a kernel is taken to write to all its buffers, so less data is known: {error:#}");
            self.known().warnings.insert(warning);
            Pointers::unknown()
        });
        let kernels = &mut self.known().kernels;
        let described = recorder::Kernel {
            number: kernels.len(),
            arguments: arguments
                .map(|Argument { offset, size, .. }| Parameter { offset, size })
                .collect(),
            pointers,
            vgprs: kernel.figures.vgpr.unwrap_or(0),
            lds_bytes: kernel.static_lds_bytes(),
            scratch_bytes: kernel.figures.scratch_bytes.unwrap_or(0),
            most_threads: kernel
                .max_workgroup_size
                .unwrap_or(amdgpu::MAX_WORKGROUP_SIZE),
        };
        kernels.push(kernel);
        Some(described)
    }

    pub fn specialise(&self, kernel: usize, key: String) {
        if let Some(kernel) = self.known().kernels.get_mut(kernel) {
            kernel.specialisation = Some(key);
        }
    }

    pub fn variable_size(&self, module: usize, name: &str) -> Option<u64> {
        let size = |object: &Arc<CodeObject>| {
            elf::Variables::of(&Elf::parse(&object.bytes).ok()?).size(name)
        };
        self.known().modules.get(module)?.iter().find_map(size)
    }

    pub fn blocks_in_unit(
        &self,
        kernel: usize,
        threads: u32,
        dynamic_lds_bytes: u32,
    ) -> Option<u64> {
        let mut kernel = self.kernel(kernel).filter(|_| threads > 0)?;
        kernel.set_launch(Launch {
            dynamic_lds_bytes: Some(dynamic_lds_bytes),
            ..Launch::default()
        });
        Some(resident_groups(&kernel, threads).unwrap_or(0).into())
    }
}
