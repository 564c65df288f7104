//! How a kernel is launched. A field of [`Launch`] is a flag, a key of `wavefit.toml` and a part of stored files at once.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use amdgpu::MAX_WORKGROUP_SIZE;
use amdgpu::product::{PRODUCTS, Product};
use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::recorded::Recorded;

/// What a launch decides and the code does not record. What is absent was not stated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None, next_help_heading = "The launch")]
pub struct Launch {
    /// The threads in a block [default: the size that gives the most waves]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    #[serde(rename = "block_size")]
    pub block_size: Option<u32>,
    /// The LDS that a launch adds to each block
    #[arg(long = "dynamic-lds", value_name = "BYTES")]
    #[serde(rename = "dynamic_lds_bytes")]
    pub dynamic_lds_bytes: Option<u32>,
    /// The shape of a block [default: 256 threads, as 64 by 4 if the kernel has a y]
    #[arg(long, value_name = "X[,Y[,Z]]", conflicts_with = "block_size")]
    #[serde(rename = "block", skip_serializing_if = "Option::is_none")]
    pub block: Option<Extent>,
    /// The work-groups in the grid, for a time in seconds
    #[arg(long, value_name = "X[,Y[,Z]]")]
    #[serde(rename = "grid", skip_serializing_if = "Option::is_none")]
    pub grid: Option<Extent>,
    /// An argument by its name or its place from 0, or a field as NAME.FIELD or PLACE+OFFSET [default: 4096]
    #[arg(long = "arg", value_name = "KEY=VALUE", value_parser = argument)]
    #[serde(rename = "args", skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "as_table", deserialize_with = "from_table")]
    pub arguments: Vec<(String, Number)>,
    /// The GPU to estimate time for [default: MI250X (one die), MI300X, MI355X and so on, by target]
    #[arg(long, value_name = "NAME")]
    #[serde(rename = "gpu", skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    #[arg(skip)]
    #[serde(skip)]
    pub recorded: Option<Arc<Recorded>>,
}

impl Launch {
    /// Refuses what no launch can be, and gives a block its size.
    pub fn checked(mut self) -> Result<Launch> {
        let product = |block: Extent| block.axes().into_iter().fold(1, u32::saturating_mul);
        let threads = self.block.map(product).or(self.block_size);
        ensure!(
            self.block_size.is_none() || self.block_size == threads,
            "its `block` differs from its `block_size`"
        );
        ensure!(
            threads.is_none_or(|threads| (1..=MAX_WORKGROUP_SIZE).contains(&threads)),
            "a block has at most {MAX_WORKGROUP_SIZE} threads, and `block_size` is at least 1"
        );
        let names = Vec::from_iter(PRODUCTS.iter().map(|product| product.name));
        ensure!(
            self.gpu.is_some() == self.product().is_some(),
            "there is a model of {}",
            names.join(", ")
        );
        self.block_size = threads;
        Ok(self)
    }

    /// This, with what it leaves open taken from `other`.
    pub fn or(&self, other: &Launch) -> Launch {
        let block_size = self.block_size.or(other.block_size);
        // Two keys may name one argument, and the later counts.
        let is_open = |(key, _): &&(String, _)| self.arguments.iter().all(|(own, _)| own != key);
        let arguments = other
            .arguments
            .iter()
            .filter(is_open)
            .chain(&self.arguments);
        Launch {
            block_size,
            dynamic_lds_bytes: self.dynamic_lds_bytes.or(other.dynamic_lds_bytes),
            block: (self.block).or(other.block.filter(|_| other.block_size == block_size)),
            grid: self.grid.or(other.grid),
            arguments: arguments.cloned().collect(),
            gpu: self.gpu.clone().or(other.gpu.clone()),
            recorded: self.recorded.clone().or(other.recorded.clone()),
        }
    }

    /// The same with another block and grid, if a launch can have those.
    pub fn with_shape(&self, block: [u32; 3], grid: [u32; 3]) -> Option<Launch> {
        let (block, grid) = (Some(Extent(block)), Some(Extent(grid)));
        Launch {
            block,
            grid,
            block_size: None,
            ..self.clone()
        }
        .checked()
        .ok()
    }

    /// The flags that state it.
    pub fn flags(&self) -> Vec<String> {
        let size = self.block_size.map(|size| format!("--block-size={size}"));
        let flags = [
            self.block.map(|block| format!("--block={block}")).or(size),
            self.dynamic_lds_bytes
                .map(|bytes| format!("--dynamic-lds={bytes}")),
            self.grid.map(|grid| format!("--grid={grid}")),
            self.gpu.as_ref().map(|gpu| format!("--gpu={gpu}")),
        ];
        let arguments = (self.arguments.iter()).map(|(key, value)| format!("--arg={key}={value}"));
        flags.into_iter().flatten().chain(arguments).collect()
    }

    pub fn product(&self) -> Option<&'static Product> {
        Product::named(self.gpu.as_ref()?)
    }

    /// Whether it takes debug info to find an argument, or to be sure that its value fits.
    pub fn needs_types(&self) -> bool {
        let needs = |(key, value): &(String, _)| {
            key.contains(['.', '[']) || matches!(value, Number::Float(_))
        };
        self.arguments.iter().any(needs)
    }
}

fn argument(text: &str) -> Result<(String, Number), String> {
    let parts = text
        .split_once('=')
        .filter(|(key, _)| !key.trim().is_empty());
    let (key, value) = parts
        .ok_or("write the argument's name or place, and its value, such as n=1024 or 2=1024")?;
    Ok((key.trim().into(), value.trim().parse()?))
}

fn as_table<S: Serializer>(arguments: &[(String, Number)], to: S) -> Result<S::Ok, S::Error> {
    BTreeMap::from_iter(arguments.iter().cloned()).serialize(to)
}

/// TOML reads `f.end = 5` as a table in a table.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number")]
enum Nested {
    Number(Number),
    Table(BTreeMap<String, Nested>),
}

fn from_table<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Number)>, D::Error> {
    let mut pending = Vec::from_iter(BTreeMap::<String, Nested>::deserialize(from)?);
    let mut arguments = BTreeMap::new();
    while let Some((key, value)) = pending.pop() {
        match value {
            Nested::Number(number) => drop(arguments.insert(key, number)),
            Nested::Table(fields) => {
                pending.extend(
                    fields
                        .into_iter()
                        .map(|(field, value)| (format!("{key}.{field}"), value)),
                );
            }
        }
    }
    Ok(Vec::from_iter(arguments))
}

/// A size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub struct Extent([u32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number")]
pub enum Number {
    Whole(i64),
    Float(f64),
}

impl Extent {
    pub fn axes(self) -> [u32; 3] {
        self.0
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let used = self.0.iter().rposition(|&size| size > 1).unwrap_or(0);
        f.write_str(&self.0.map(|size| size.to_string())[..=used].join(","))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Number::Whole(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl TryFrom<Vec<u32>> for Extent {
    type Error = &'static str;

    fn try_from(axes: Vec<u32>) -> Result<Extent, Self::Error> {
        match (1..=3).contains(&axes.len()) && !axes.contains(&0) {
            true => Ok(Extent(
                [0, 1, 2].map(|axis| axes.get(axis).copied().unwrap_or(1)),
            )),
            false => Err("a size is one, two or three numbers above 0"),
        }
    }
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Extent, Self::Err> {
        Vec::from_iter(text.split(',').map(|axis| axis.trim().parse().unwrap_or(0))).try_into()
    }
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Number, String> {
        let whole = match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let float = text.parse().ok().filter(|value: &f64| value.is_finite());
        match whole.map(i64::try_from) {
            Ok(Ok(value)) => Ok(Number::Whole(value)),
            Ok(Err(_)) => Err(format!(
                "{text} does not fit in 63 bits; for all ones, write -1"
            )),
            Err(_) => float
                .map(Number::Float)
                .ok_or(format!("`{text}` is not a number")),
        }
    }
}

/// The groups of a grid, or the threads of a block.
pub fn volume(axes: [u32; 3]) -> f64 {
    axes.map(f64::from).iter().product()
}
