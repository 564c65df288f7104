//! The sums of a trace: for each name of a kernel, its calls and its time by the shape of their launch.

use amdgpu::MAX_WORKGROUP_SIZE;
use amdgpu::product::Product;
use estimate::launch::volume;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::model::observed::{Observed, Shape, Timed, TracedKernel};

/// Beyond so many shapes of one kernel, one stands for all whose grids are within a quarter of an octave.
const MOST_EXACT: usize = 32;

#[derive(Default)]
pub struct Trace {
    kernels: IndexMap<String, Vec<Timed>, FxBuildHasher>,
    /// Its processor, and its product if that is known.
    gpu: Option<(String, Option<&'static Product>)>,
}

/// As a profiler gives it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Dispatch {
    pub grid: Option<[u64; 3]>,
    pub counts_threads: bool,
    pub block: Option<[u64; 3]>,
    pub dynamic_lds_bytes: Option<u32>,
    /// With the kernel's own, where the trace does not tell the two apart.
    pub all_lds_bytes: Option<u32>,
}

impl Dispatch {
    fn shape(self) -> Shape {
        let narrow = |axes: [u64; 3]| {
            Some([
                axes[0].try_into().ok()?,
                axes[1].try_into().ok()?,
                axes[2].try_into().ok()?,
            ])
        };
        let block = self
            .block
            .and_then(narrow)
            .filter(|&block| (1.0..=MAX_WORKGROUP_SIZE.into()).contains(&volume(block)));
        let groups = |(grid, block): ([u64; 3], [u32; 3])| match self.counts_threads {
            true => narrow([0, 1, 2].map(|axis| grid[axis].div_ceil(block[axis].into()))),
            false => narrow(grid),
        };
        let grid = self
            .grid
            .zip(block)
            .and_then(groups)
            .filter(|grid| !grid.contains(&0));
        Shape {
            grid,
            block,
            dynamic_lds_bytes: self.dynamic_lds_bytes,
            all_lds_bytes: self.all_lds_bytes,
        }
    }
}

impl Trace {
    /// The number by which `add` knows a name.
    pub fn kernel(&mut self, name: &str) -> usize {
        self.kernels
            .get_index_of(name)
            .unwrap_or_else(|| self.kernels.insert_full(name.into(), Vec::new()).0)
    }

    pub fn add(&mut self, kernel: usize, dispatch: Dispatch, calls: u64, seconds: f64) {
        let (all, shape) = (&mut self.kernels[kernel], dispatch.shape());
        let size = |shape: &Shape| {
            (
                shape.block,
                shape.grid.map(|grid| (4.0 * volume(grid).log2()) as u32),
            )
        };
        let exact = all.iter().position(|other| other.shape == shape);
        let near = || {
            all.iter()
                .position(|other| size(&other.shape) == size(&shape))
                .filter(|_| all.len() >= MOST_EXACT)
        };
        let at = exact.or_else(near).unwrap_or_else(|| {
            all.push(Timed {
                shape,
                calls: 0,
                seconds: 0.0,
                is_sample: false,
            });
            all.len() - 1
        });
        let timed = &mut all[at];
        (timed.calls, timed.seconds) = (timed.calls + calls, timed.seconds + seconds);
        timed.is_sample |= timed.shape != shape;
    }

    /// Either may be unknown, or empty.
    pub fn set_gpu(&mut self, processor: &str, name: &str) {
        let processor = processor.split(':').next().unwrap_or_default();
        let product = Product::known_as(name, processor);
        let processor = product.map_or(processor, |product| product.processor);
        if processor.starts_with("gfx") {
            self.gpu.get_or_insert((processor.into(), product));
        }
    }

    pub fn finish(self, observed: &mut Observed) {
        let traced = self
            .kernels
            .into_iter()
            .filter(|(_, shapes)| !shapes.is_empty());
        observed.set_traced(
            traced
                .map(|(name, shapes)| TracedKernel { name, shapes })
                .collect(),
        );
        if let Some((processor, product)) = self.gpu {
            observed.traced_gpu =
                Some(product.map_or(processor.clone(), |product| product.name.into()));
            observed.processor = Some(processor);
        }
    }
}
