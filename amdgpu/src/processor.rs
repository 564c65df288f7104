//! The table of processors. A new one is a row in [`PROCESSORS`].

/// One kind of GPU, or a generic target that stands for several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Processor {
    pub name: &'static str,
    /// `EF_AMDGPU_MACH` in a code object's header.
    pub machine: u8,
    /// 9 for gfx942, 11 for gfx1100.
    pub generation: u32,
    /// The most waves that one SIMD holds.
    pub max_waves: u32,
    /// A SIMD's VGPRs, for waves of 64 lanes. Waves of 32 have twice as many, and twice the granule.
    pub vgprs: u32,
    /// VGPRs are handed out in multiples of this.
    pub vgpr_granule: u32,
    /// The most that one wave can name, without AGPRs.
    pub addressable_vgprs: u32,
    pub agprs: Agprs,
    /// A SIMD's SGPRs, where there are few enough to limit occupancy.
    pub sgprs: Option<SgprFile>,
    /// Whether a compute unit has two SIMDs instead of four, and two units can act as one.
    pub has_wgp_mode: bool,
    /// The LDS of a compute unit, which is also the most that one work-group can have.
    pub lds_bytes: u32,
    /// LDS is handed out in multiples of this.
    pub lds_granule: u32,
    /// Whether scratch is always reached by `scratch_` instructions, and never as a buffer.
    pub only_flat_scratch: bool,
    /// How its instructions are encoded, where wavefit can decode them.
    pub encoding: Option<Encoding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SgprFile {
    pub registers: u32,
    /// They are handed out in multiples of this.
    pub granule: u32,
    /// The most that one wave can have, `vcc` and the like included.
    pub per_wave: u32,
}

/// Whether a processor has accumulation registers, and where they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agprs {
    None,
    /// In a register file of their own.
    Separate,
    /// In one file with the VGPRs, after them.
    Shared,
}

/// A family of instruction encodings.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Encoding {
    /// gfx8 and gfx9, CDNA included.
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

#[rustfmt::skip]
mod families {
    use super::{Agprs, Encoding::*, Processor as P, SgprFile};

    pub const GCN1: P = P {
        name: "", machine: 0, generation: 6, max_waves: 10,
        vgprs: 256, vgpr_granule: 4, addressable_vgprs: 256, agprs: Agprs::None,
        sgprs: Some(SgprFile { registers: 512, granule: 8, per_wave: 104 }), has_wgp_mode: false,
        lds_bytes: 32 << 10, lds_granule: 256, only_flat_scratch: false, encoding: None,
    };
    pub const GCN2: P = P { generation: 7, lds_bytes: 64 << 10, lds_granule: 512, ..GCN1 };
    pub const GCN3: P = P {
        generation: 8, encoding: Some(Gfx9),
        sgprs: Some(SgprFile { registers: 800, granule: 16, per_wave: 108 }), ..GCN2
    };
    pub const TONGA: P = P { max_waves: 8, ..GCN3 };
    pub const GCN5: P = P { generation: 9, ..GCN3 };
    pub const CDNA1: P = P { agprs: Agprs::Separate, ..GCN5 };
    pub const CDNA2: P = P { max_waves: 8, vgprs: 512, vgpr_granule: 8, agprs: Agprs::Shared, ..GCN5 };
    pub const CDNA3: P = P { only_flat_scratch: true, ..CDNA2 };
    pub const CDNA4: P = P { lds_bytes: 160 << 10, lds_granule: 1280, ..CDNA3 };
    pub const RDNA1: P = P {
        generation: 10, max_waves: 20, vgprs: 512,
        sgprs: None, has_wgp_mode: true, encoding: Some(Gfx10), ..GCN5
    };
    pub const RDNA2: P = P { max_waves: 16, vgpr_granule: 8, ..RDNA1 };
    pub const RDNA3: P = P { generation: 11, only_flat_scratch: true, encoding: Some(Gfx11), ..RDNA2 };
    pub const RDNA3_LARGE: P = P { vgprs: 768, vgpr_granule: 12, ..RDNA3 };
    pub const RDNA4: P = P { generation: 12, encoding: Some(Gfx12), ..RDNA3_LARGE };
    pub const GFX1250: P = P {
        vgprs: 512, vgpr_granule: 8, addressable_vgprs: 1024, has_wgp_mode: false,
        lds_bytes: 320 << 10, lds_granule: 2048, encoding: Some(Gfx1250), ..RDNA4
    };
    pub const GFX13: P = P { generation: 13, encoding: None, ..RDNA4 };
}

use families::*;

/// Every processor that wavefit knows.
pub const PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, GCN1),
    row("gfx601", 0x21, GCN1),
    row("gfx602", 0x3a, GCN1),
    row("gfx700", 0x22, GCN2),
    row("gfx701", 0x23, GCN2),
    row("gfx702", 0x24, GCN2),
    row("gfx703", 0x25, GCN2),
    row("gfx704", 0x26, GCN2),
    row("gfx705", 0x3b, GCN2),
    row("gfx801", 0x28, GCN3),
    row("gfx803", 0x2a, GCN3),
    row("gfx810", 0x2b, GCN3),
    row("gfx802", 0x29, TONGA),
    row("gfx805", 0x3c, TONGA),
    row("gfx900", 0x2c, GCN5),
    row("gfx902", 0x2d, GCN5),
    row("gfx904", 0x2e, GCN5),
    row("gfx906", 0x2f, GCN5),
    row("gfx909", 0x31, GCN5),
    row("gfx90c", 0x32, GCN5),
    row("gfx9-generic", 0x51, GCN5),
    row("gfx908", 0x30, CDNA1),
    row("gfx90a", 0x3f, CDNA2),
    row("gfx940", 0x40, CDNA3),
    row("gfx941", 0x4b, CDNA3),
    row("gfx942", 0x4c, CDNA3),
    row("gfx9-4-generic", 0x5f, CDNA3),
    row("gfx950", 0x4f, CDNA4),
    row("gfx1010", 0x33, RDNA1),
    row("gfx1011", 0x34, RDNA1),
    row("gfx1012", 0x35, RDNA1),
    row("gfx1013", 0x42, RDNA1),
    row("gfx10-1-generic", 0x52, RDNA1),
    row("gfx1030", 0x36, RDNA2),
    row("gfx1031", 0x37, RDNA2),
    row("gfx1032", 0x38, RDNA2),
    row("gfx1033", 0x39, RDNA2),
    row("gfx1034", 0x3e, RDNA2),
    row("gfx1035", 0x3d, RDNA2),
    row("gfx1036", 0x45, RDNA2),
    row("gfx10-3-generic", 0x53, RDNA2),
    row("gfx1102", 0x47, RDNA3),
    row("gfx1103", 0x44, RDNA3),
    row("gfx1150", 0x43, RDNA3),
    row("gfx1152", 0x55, RDNA3),
    row("gfx1153", 0x58, RDNA3),
    row("gfx1154", 0x57, RDNA3),
    row("gfx1170", 0x5d, RDNA3),
    row("gfx1171", 0x5e, RDNA3),
    row("gfx1172", 0x5c, RDNA3),
    row("gfx11-7-generic", 0x62, RDNA3),
    row("gfx11-generic", 0x54, RDNA3),
    row("gfx1100", 0x41, RDNA3_LARGE),
    row("gfx1101", 0x46, RDNA3_LARGE),
    row("gfx1151", 0x4a, RDNA3_LARGE),
    row("gfx1200", 0x48, RDNA4),
    row("gfx1201", 0x4e, RDNA4),
    row("gfx12-generic", 0x59, RDNA4),
    row("gfx1250", 0x49, GFX1250),
    row("gfx1251", 0x5a, GFX1250),
    row("gfx12-5-generic", 0x5b, GFX1250),
    row("gfx1310", 0x50, GFX13),
    row("gfx13-generic", 0x63, GFX13),
];

const fn row(name: &'static str, machine: u8, family: Processor) -> Processor {
    Processor {
        name,
        machine,
        ..family
    }
}

impl Processor {
    pub fn named(name: &str) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|processor| processor.name == name)
    }

    /// The largest offset that a `flat_` instruction can hold.
    pub fn max_flat_offset(&self) -> i64 {
        match self.generation {
            ..=8 => 0,
            10 => (1 << 11) - 1,
            9 | 11 => (1 << 12) - 1,
            12.. => (1 << 23) - 1,
        }
    }
}
