//! How a kernel is launched. A field of [`Launch`] is a flag, a key of `wavefit.toml` and a part of stored files at once.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use amdgpu::MAX_WORKGROUP_SIZE;
use amdgpu::product::{PRODUCTS, Product};
use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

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
    /// An argument, by its place from 0; a float needs a point [default: 4096]
    #[arg(long = "arg", value_name = "INDEX=VALUE", value_parser = argument)]
    #[serde(rename = "args", skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "as_table", deserialize_with = "from_table")]
    pub arguments: Vec<(usize, Number)>,
    /// The GPU to estimate time for [default: MI250X (one die), MI300X, MI355X and so on, by target]
    #[arg(long, value_name = "NAME")]
    #[serde(rename = "gpu", skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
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
        let arguments = other.arguments.iter().chain(&self.arguments).cloned();
        Launch {
            block_size,
            dynamic_lds_bytes: self.dynamic_lds_bytes.or(other.dynamic_lds_bytes),
            block: (self.block).or(other.block.filter(|_| other.block_size == block_size)),
            grid: self.grid.or(other.grid),
            arguments: Vec::from_iter(BTreeMap::from_iter(arguments)),
            gpu: self.gpu.clone().or(other.gpu.clone()),
        }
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

    pub(crate) fn argument(&self, index: usize) -> Option<&Number> {
        let mut given = self.arguments.iter().rev();
        given.find_map(|(place, value)| (*place == index).then_some(value))
    }
}

fn argument(text: &str) -> Result<(usize, Number), String> {
    let (index, value) = text.split_once('=').unwrap_or((text, ""));
    let index = index.trim().parse();
    let index = index.map_err(|_| "write the argument's place and its value, such as 2=1024")?;
    Ok((index, value.trim().parse()?))
}

fn as_table<S: Serializer>(arguments: &[(usize, Number)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(
        arguments
            .iter()
            .map(|(key, value)| (key.to_string(), value)),
    )
}

fn from_table<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(usize, Number)>, D::Error> {
    let parse =
        |(key, value): (String, _)| Ok((key.parse().map_err(serde::de::Error::custom)?, value));
    BTreeMap::deserialize(from)?
        .into_iter()
        .map(parse)
        .collect()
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
        (text.parse().map(Number::Whole))
            .or_else(|_| text.parse().map(Number::Float))
            .map_err(|_| format!("`{text}` is not a number"))
    }
}
