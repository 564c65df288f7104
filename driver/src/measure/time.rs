//! Gives kernels their estimates: reads their code, and hands it to the model.

use amdgpu::product::Product;
use anyhow::{Context, Result, bail};
use estimate::{Code, Given};
use isa::assembly::Assembly;
use isa::listing::Listing;
use md5::Digest;
use serde_json::json;

use crate::containers::{self, MachineCode};
use crate::model::{Kernel, Time};
use crate::system::Runner;
use crate::text::hexadecimal;
use crate::toolchain::{self, NoDisassembler};

pub fn add<'a>(
    runner: &Runner,
    code: MachineCode,
    kernels: impl IntoIterator<Item = &'a mut Kernel>,
) {
    add_and_try(runner, code, kernels, false);
}

/// With `tries_launches`, it also looks for a better block and grid.
pub fn add_and_try<'a>(
    runner: &Runner,
    code: MachineCode,
    kernels: impl IntoIterator<Item = &'a mut Kernel>,
    tries_launches: bool,
) {
    let mut pending = Vec::from_iter(kernels);
    if let Err(error) = read_and_add(runner, code, &mut pending, tries_launches) {
        let time = match error.is::<NoDisassembler>() {
            true => Time::NoDisassembler(format!("{error:#}")),
            false => Time::Unread(format!("{error:#}")),
        };
        for kernel in pending {
            kernel.time = time.clone();
        }
    }
}

fn read_and_add(
    runner: &Runner,
    code: MachineCode,
    kernels: &mut [&mut Kernel],
    tries_launches: bool,
) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
    let listing = toolchain::listing(runner, code, kernels)?;
    let parts = Assembly::parse_all(&listing.text)?;
    let by_name = Vec::from_iter(parts.iter().map(Assembly::by_name));
    let described = toolchain::described(runner, code, kernels);
    for kernel in kernels {
        let estimate = || {
            let mut own = parts
                .iter()
                .zip(&by_name)
                .filter(|(part, _)| part.may_be_for(&kernel.target_id()));
            let found = own.find(|(_, functions)| functions.contains_key(&*kernel.name));
            let (part, functions) = found.context("its code cannot be read")?;
            if let Some(directive) = part.unexpanded.get(&*kernel.name) {
                bail!("only an assembler can work out its `{directive}`: give its code object");
            }
            let code = Code::new(functions[&*kernel.name], functions, &listing.lines);
            let of_launch = |kernel: &Kernel, tries_launches: bool| {
                let resident_groups = |threads| resident_groups(kernel, threads);
                let mut given = given(kernel, &listing, part, &resident_groups)?;
                if let Some(code_object) = described
                    .as_ref()
                    .filter(|_| !kernel.launch.arguments.is_empty())
                {
                    given.signature.describe(code_object, &kernel.name)?;
                }
                let mut estimate = estimate::estimate(&code, &given)?;
                let better =
                    tries_launches.then(|| estimate::better_launch(&code, &given, &estimate));
                if let Some(detail) = &mut estimate.detail {
                    detail.better_launch = better.flatten().map(Box::new);
                }
                anyhow::Ok(estimate)
            };
            let Some(usage) = &kernel.usage else {
                return of_launch(kernel, tries_launches);
            };
            // A block that suits one of many launches may not suit the others.
            let tries_launches = tries_launches && usage.launches.len() == 1;
            let all = usage.launches.iter().map(|counted| {
                Ok((
                    of_launch(&kernel.launched(&counted.launch), tries_launches)?,
                    counted.calls,
                ))
            });
            all.collect::<Result<_>>().map(estimate::total::of_launches)
        };
        kernel.time = match estimate() {
            Ok(estimate) => Time::Estimated(estimate.into()),
            Err(why) => Time::Unknown(format!("{why:#}")),
        };
    }
    Ok(())
}

fn given<'a>(
    kernel: &'a Kernel,
    listing: &Listing,
    part: &Assembly,
    resident_groups: &'a dyn Fn(u32) -> Result<u32>,
) -> Result<Given<'a>> {
    let signature = listing.signature(part, &kernel.name);
    let hardware = kernel.gpu().zip(kernel.allocation.as_ref());
    let (gpu, allocation) = hardware.context("its occupancy is unknown")?;
    Ok(Given {
        product: product(kernel),
        gpu,
        signature: signature.context("its metadata lacks its arguments")?,
        inputs: listing.inputs(part, &kernel.name),
        block_sizes: allocation.allowed_sizes(),
        static_lds_bytes: allocation.static_lds_bytes,
        is_triton: kernel.is_triton(),
        launch: &kernel.launch,
        resident_groups,
    })
}

pub fn resident_groups(kernel: &Kernel, threads: u32) -> Result<u32> {
    let mut launched = kernel.clone();
    launched.launch.block_size = Some(threads);
    launched.update_occupancy();
    if let Some(why) = launched.why_it_cannot_launch() {
        bail!("it cannot launch: {why}");
    }
    let known = kernel
        .gpu()
        .zip(kernel.demand(&kernel.figures, Some(threads)));
    let (gpu, demand) = known.context("its LDS is unknown; --dynamic-lds gives it")?;
    let groups = gpu.resident_groups(gpu.what_counts(&demand), threads);
    Ok(groups.max(1))
}

/// `--gpu` counts for the kernels that can run on it.
fn product(kernel: &Kernel) -> &'static Product {
    let named = kernel.launch.product();
    let named = named.filter(|named| named.processor == kernel.target);
    named.unwrap_or_else(|| Product::nearest_to(&kernel.target))
}

/// Gives each kernel of a code object the digest of all that its estimate depends on, but for the model.
pub fn add_digests(code_object: &[u8], kernels: &mut [&mut Kernel]) -> Result<()> {
    let names = Vec::from_iter(kernels.iter().map(|kernel| &*kernel.name));
    let digests = containers::digests(code_object, &names)?;
    for (kernel, digest) in kernels.iter_mut().zip(digests) {
        let rest = json!([
            kernel.figures.lds_bytes,
            kernel.max_workgroup_size,
            kernel.launch_key()
        ]);
        let digest = digest.chain_update(rest.to_string()).finalize();
        kernel.digest = Some(hexadecimal(&digest[..8]));
    }
    Ok(())
}
