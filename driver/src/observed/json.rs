//! The traces that are JSON: rocprofv3's, and PyTorch's. Their long lists are summed up as they are read.

use std::fmt;
use std::io::{BufReader, Read};
use std::marker::PhantomData;

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::trace::{Dispatch, Trace};

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Option<Vec<Process>>,
    #[serde(rename = "traceEvents")]
    events: Option<Summed<Events>>,
    #[serde(rename = "deviceProperties", default)]
    devices: Vec<Agent>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    name: String,
    product_name: String,
}

#[derive(Deserialize)]
struct Process {
    #[serde(default)]
    agents: Vec<Agent>,
    kernel_symbols: Vec<Symbol>,
    buffer_records: Records,
}

#[derive(Deserialize)]
struct Symbol {
    kernel_id: u64,
    kernel_name: String,
    group_segment_size: Option<u32>,
}

#[derive(Deserialize)]
struct Records {
    kernel_dispatch: Summed<Dispatches>,
}

#[derive(Deserialize)]
struct Record {
    start_timestamp: u64,
    end_timestamp: u64,
    dispatch_info: Info,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
struct Info {
    kernel_id: u64,
    group_segment_size: Option<u32>,
    workgroup_size: Axes,
    grid_size: Axes,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
struct Axes {
    x: u64,
    y: u64,
    z: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    cat: String,
    name: String,
    /// In microseconds.
    dur: f64,
    args: Arguments,
}

/// Other events use these keys for other things.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    correlation: serde_json::Value,
    grid: serde_json::Value,
    block: serde_json::Value,
    #[serde(rename = "shared memory")]
    shared_memory: serde_json::Value,
}

/// The calls and the nanoseconds of each.
#[derive(Default)]
struct Dispatches(IndexMap<Info, (u64, u64), FxBuildHasher>);

/// A kernel's event and that of its launch may come in any order, so a few bytes of each are kept.
#[derive(Default)]
struct Events {
    names: IndexSet<String, FxBuildHasher>,
    dispatches: IndexSet<Dispatch, FxBuildHasher>,
    /// Each with its correlation, name, dispatch and microseconds.
    kernels: Vec<(Option<u64>, u32, u32, f64)>,
    /// Each with its correlation and its dispatch.
    launches: Vec<(u64, u32)>,
}

trait Sum: Default {
    type Item: for<'de> Deserialize<'de>;
    fn add(&mut self, item: Self::Item) -> Result<(), &'static str>;
}

/// A list, of which only the sum is kept.
struct Summed<S>(S);

impl<'de, S: Sum> Deserialize<'de> for Summed<S> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Adder<S>(PhantomData<S>);
        impl<'de, S: Sum> Visitor<'de> for Adder<S> {
            type Value = Summed<S>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Summed<S>, A::Error> {
                let mut sum = S::default();
                while let Some(item) = items.next_element()? {
                    sum.add(item).map_err(serde::de::Error::custom)?;
                }
                Ok(Summed(sum))
            }
        }
        from.deserialize_seq(Adder(PhantomData))
    }
}

impl Sum for Dispatches {
    type Item = Record;

    fn add(&mut self, record: Record) -> Result<(), &'static str> {
        let taken = record
            .end_timestamp
            .checked_sub(record.start_timestamp)
            .ok_or("a kernel ends before it starts")?;
        let (calls, nanoseconds) = self.0.entry(record.dispatch_info).or_default();
        (*calls, *nanoseconds) = (*calls + 1, nanoseconds.saturating_add(taken));
        Ok(())
    }
}

impl Sum for Events {
    type Item = Event;

    fn add(
        &mut self,
        Event {
            cat,
            name,
            dur,
            args,
        }: Event,
    ) -> Result<(), &'static str> {
        let is_kernel = cat.eq_ignore_ascii_case("kernel");
        let is_launch = name.starts_with("hip") && name.contains("Launch");
        if !is_kernel && !is_launch {
            return Ok(());
        }
        let axes = |list: &serde_json::Value| {
            Some([list[0].as_u64()?, list[1].as_u64()?, list[2].as_u64()?])
        };
        let dispatch = Dispatch {
            grid: axes(&args.grid),
            counts_threads: ["hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"]
                .contains(&&*name),
            block: axes(&args.block),
            dynamic_lds_bytes: args
                .shared_memory
                .as_u64()
                .and_then(|bytes| bytes.try_into().ok())
                .filter(|_| !is_kernel),
            all_lds_bytes: None,
        };
        let (dispatch, correlation) = (
            self.dispatches.insert_full(dispatch).0 as u32,
            args.correlation.as_u64(),
        );
        match is_kernel {
            true if dur < 0.0 => return Err("a kernel ends before it starts"),
            true => self.kernels.push((
                correlation,
                self.names.insert_full(name).0 as u32,
                dispatch,
                dur,
            )),
            false => self
                .launches
                .extend(correlation.map(|correlation| (correlation, dispatch))),
        }
        Ok(())
    }
}

pub fn read(text: impl Read, trace: &mut Trace) -> Result<()> {
    let document: Document = serde_json::from_reader(BufReader::with_capacity(1 << 16, text))?;
    ensure!(
        document.processes.is_some() || document.events.is_some(),
        "it has neither `rocprofiler-sdk-tool` nor `traceEvents`"
    );
    for process in document.processes.unwrap_or_default() {
        let gpus = process
            .agents
            .iter()
            .filter(|agent| agent.name.starts_with("gfx"));
        gpus.for_each(|agent| trace.set_gpu(&agent.name, &agent.product_name));
        let symbols = FxHashMap::from_iter(
            process
                .kernel_symbols
                .iter()
                .map(|symbol| (symbol.kernel_id, symbol)),
        );
        for (info, (calls, nanoseconds)) in process.buffer_records.kernel_dispatch.0.0 {
            let symbol = symbols
                .get(&info.kernel_id)
                .context("a dispatch names no kernel")?;
            let [grid, block] =
                [info.grid_size, info.workgroup_size].map(|Axes { x, y, z }| Some([x, y, z]));
            let dynamic_lds_bytes = info
                .group_segment_size
                .zip(symbol.group_segment_size)
                .map(|(all, own)| all.saturating_sub(own));
            let dispatch = Dispatch {
                grid,
                counts_threads: true,
                block,
                dynamic_lds_bytes,
                all_lds_bytes: info.group_segment_size,
            };
            let kernel = trace.kernel(&symbol.kernel_name);
            trace.add(kernel, dispatch, calls, nanoseconds as f64 * 1e-9);
        }
    }
    document
        .devices
        .iter()
        .for_each(|device| trace.set_gpu("", &device.name));
    let Summed(mut events) = document.events.unwrap_or(Summed(Events::default()));
    events.launches.sort_by_key(|launch| launch.0);
    let kernels = Vec::from_iter(events.names.iter().map(|name| trace.kernel(name)));
    for (correlation, name, own, microseconds) in events.kernels {
        let own = events.dispatches[own as usize];
        let launch = correlation.and_then(|correlation| {
            events
                .launches
                .binary_search_by_key(&correlation, |launch| launch.0)
                .ok()
        });
        let launch = launch.map_or(own, |at| events.dispatches[events.launches[at].1 as usize]);
        let dispatch = Dispatch {
            grid: own.grid.or(launch.grid),
            block: own.block.or(launch.block),
            ..launch
        };
        trace.add(kernels[name as usize], dispatch, 1, microseconds * 1e-6);
    }
    Ok(())
}
