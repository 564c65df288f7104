//! Estimates a kernel's time from its machine code, and finds what slows it down.
//!
//! ```text
//! code, launch ─▶ run ─▶ events ─┬▶ cost, model ─▶ estimate, summary
//!                                └▶ slowdown
//! ```
//!
//! Only this file does I/O, to disassemble. docs/estimate.md explains the model.

mod code;
mod cost;
mod estimate;
mod launch;
mod model;
mod run;
mod slowdown;
mod summary;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use amdgpu::product::{PRODUCTS, Product};
use anyhow::{Context, Result, anyhow};
use md5::Digest;
use wave::dry::Event;

use crate::isa::assembly::Assembly;
use crate::judge::Times;
use crate::model::dispatch::{Dispatch, Dispatches};
use crate::model::pressure::Code as MachineCode;
use crate::model::timing::MODEL;
use crate::model::{Kernel, Timing};
use crate::request::Request;
use crate::system::Runner;
use crate::{isa, toolchain};
use code::Code;
use launch::Given;
use model::{Crowded, Profile, RoundTrip};
use run::Run;

/// How much to find out. Each includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Time,
    Slowdowns,
    Detail,
}

/// Gives the timing of another build of a kernel, whose assumptions are to be made again.
pub type Earlier<'a> = &'a (dyn Fn(&Kernel) -> Option<Arc<Timing>> + Sync);

/// Gives each kernel its timing, which says why if there is no estimate. If the code cannot be
/// read at all, that is an error too.
pub fn add(
    request: &Request,
    code: &MachineCode,
    kernels: &mut [&mut Kernel],
    earlier: Earlier,
    depth: Depth,
) -> Result<()> {
    add_for(
        &request.runner,
        &request.dispatches,
        code,
        kernels,
        earlier,
        depth,
    )
}

/// The same for other launches than the request's.
pub fn add_for(
    runner: &Runner,
    dispatches: &Dispatches,
    code: &MachineCode,
    kernels: &mut [&mut Kernel],
    earlier: Earlier,
    depth: Depth,
) -> Result<()> {
    let mut pending = Vec::new();
    for kernel in kernels {
        match product(dispatches, kernel) {
            Ok(product) => pending.push((&mut **kernel, product)),
            Err(error) => settle(kernel, Err(error)),
        }
    }
    let Some(target) = pending.first().map(|each| each.0.target.clone()) else {
        return Ok(());
    };
    let names = Vec::from_iter(pending.iter().map(|each| each.0.name.as_str()));
    let listing = toolchain::listing(runner, code, &target, &names);
    let mut give_up = |error: &anyhow::Error| {
        pending
            .iter_mut()
            .for_each(|each| settle(each.0, Err(anyhow!("{error:#}"))))
    };
    let listing = listing.inspect_err(&mut give_up)?;
    let parts = Assembly::parse_all(&listing.text).inspect_err(give_up)?;
    let functions = Vec::from_iter(
        parts
            .iter()
            .map(|part| HashMap::from_iter(part.functions.iter().map(|each| (each.name, each)))),
    );
    for (kernel, product) in pending {
        let estimate = || {
            let mut own = parts
                .iter()
                .zip(&functions)
                .filter(|each| each.0.may_be_for(&kernel.target_id()));
            let found = own.find_map(|(part, all)| Some((part, all, *all.get(&*kernel.name)?)));
            let (part, all, function) = found.context("its code cannot be read")?;
            let given = given(dispatches, kernel, product, &listing, part)?;
            let like = earlier(kernel);
            let code = Code::new(code::reachable(function, all), &listing.lines);
            estimate::of(
                &code,
                &given,
                like.as_ref().and_then(|other| other.estimate.as_ref()),
                depth,
            )
        };
        let result = estimate();
        settle(kernel, result);
    }
    Ok(())
}

/// Gives each kernel of a code object the digest of all that its timing depends on.
pub fn add_digests(
    request: &Request,
    code_object: &[u8],
    kernels: &mut [&mut Kernel],
) -> Result<()> {
    let digests = isa::digests(
        code_object,
        &Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str())),
    )?;
    for (kernel, digest) in kernels.iter_mut().zip(digests) {
        let (figures, gpu) = (
            &kernel.figures,
            product(&request.dispatches, kernel)
                .ok()
                .map(|each| each.name),
        );
        let rest = (
            MODEL,
            gpu,
            figures.lds_bytes,
            kernel.max_workgroup_size,
            kernel.launch,
            dispatch(&request.dispatches, kernel),
        );
        let digest = digest.chain_update(format!("{rest:?}")).finalize();
        kernel.edit_timing(|timing| {
            timing.digest = Some(
                digest[..8]
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect(),
            )
        });
    }
    Ok(())
}

fn dispatch(dispatches: &Dispatches, kernel: &Kernel) -> Dispatch {
    let recorded = kernel.timing().map(|own| own.dispatch.clone());
    dispatches.of(kernel, &recorded.unwrap_or_default())
}

/// For kernels that were compiled here.
pub fn add_from_assembly(
    request: &Request,
    assembly: &str,
    kernels: &mut [Kernel],
    earlier: Earlier,
    depth: Depth,
) -> Result<()> {
    add(
        request,
        &MachineCode::Assembly(assembly.into()),
        &mut Vec::from_iter(kernels),
        earlier,
        depth,
    )
}

/// The events of the first wave of the first kernel, for the oracle to compare with a full run.
pub fn dry_run(request: &Request, text: &str) -> Result<Vec<Event>> {
    let (listing, assembly) = (
        isa::listing::Listing::of_assembly(text),
        Assembly::parse(text)?,
    );
    let kernel = &assembly
        .report()?
        .kernels
        .into_iter()
        .next()
        .context("it has no kernel")?;
    let given = given(
        &request.dispatches,
        kernel,
        product(&request.dispatches, kernel)?,
        &listing,
        &assembly,
    )?;
    let code = Code::new(assembly.functions.iter().collect(), &listing.lines);
    Ok(Run::new(&code, &given, None)?.trace.waves.remove(0))
}

fn given<'a>(
    dispatches: &Dispatches,
    kernel: &'a Kernel,
    product: &'static Product,
    listing: &isa::listing::Listing,
    assembly: &Assembly,
) -> Result<Given<'a>> {
    let signature = listing
        .signature(assembly, &kernel.name)
        .context("its metadata lacks its arguments")?;
    let inputs = listing.inputs(assembly, &kernel.name).0;
    Ok(Given {
        kernel,
        product,
        signature,
        inputs,
        dispatch: dispatch(dispatches, kernel),
    })
}

/// Looks a kernel up by its symbol, among those of another build of the same module.
pub fn among(kernels: &[Kernel]) -> impl Fn(&Kernel) -> Option<Arc<Timing>> + Sync + use<> {
    let timings = HashMap::<_, _>::from_iter(
        kernels
            .iter()
            .filter_map(|each| Some((each.name.clone(), each.timing()?))),
    );
    move |kernel| timings.get(&kernel.name).cloned()
}

/// A kernel's times against those of another build, if both have an estimate.
pub fn change(kernel: &Kernel, old: Option<&Timing>) -> Option<Times> {
    Times::of(kernel.timing()?.estimate.as_ref()?, old?.estimate.as_ref()?)
}

fn settle(kernel: &mut Kernel, result: Result<Timing>) {
    let found = result.unwrap_or_else(|error| Timing::failed(format!("{error:#}")));
    kernel.edit_timing(|timing| timing.take_results(found));
}

/// `--gpu` counts for the kernels that can run on it.
fn product(dispatches: &Dispatches, kernel: &Kernel) -> Result<&'static Product> {
    let named = dispatches.gpu.as_deref().and_then(Product::named);
    let product = named
        .filter(|each| each.processor == kernel.target)
        .or_else(|| Product::default_for(&kernel.target));
    product.with_context(|| {
        let mut known = Vec::from_iter(PRODUCTS.iter().map(|each| each.processor));
        known.dedup();
        format!(
            "there is no model of {}, only of {}",
            kernel.target,
            crate::text::list(&known)
        )
    })
}

/// The innermost loop around some code, if there is one.
type Region = Option<usize>;

#[derive(Default)]
struct RegionTally {
    share: f64,
    executions: f64,
}

/// A run, with what the model made of it.
struct Evidence<'a> {
    code: &'a Code<'a>,
    run: &'a Run,
    profile: &'a Profile,
    /// Of the busiest wave.
    events: &'a [Event],
    trips: Vec<RoundTrip>,
    /// Of the time, for each site.
    shares: Vec<f64>,
    regions: BTreeMap<Region, RegionTally>,
}

impl<'a> Evidence<'a> {
    fn new(
        code: &'a Code<'a>,
        run: &'a Run,
        profile: &'a Profile,
        crowded: &Crowded,
        gpu: amdgpu::Gpu,
    ) -> Evidence<'a> {
        let (events, shares) = (run.busiest_wave(), profile.shares(crowded));
        let mut regions = BTreeMap::<Region, RegionTally>::new();
        for (site, tally) in profile
            .sites
            .iter()
            .enumerate()
            .filter(|each| each.1.executions > 0.0)
        {
            let region = regions.entry(code.within(site)).or_default();
            (region.share, region.executions) = (
                region.share + shares[site],
                region.executions + tally.executions,
            );
        }
        let trips = model::round_trips(code, events, gpu.processor.generation);
        Evidence {
            code,
            run,
            profile,
            events,
            trips,
            shares,
            regions,
        }
    }
}
