//! A linked code object's debug info: source lines, inlining, and the variables that VGPRs hold.

use std::borrow::Cow;

use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, DwarfSections, EndianSlice, LittleEndian, Operation};
use anyhow::Result;
use object::{Object, ObjectKind, ObjectSection};

use super::elf::Elf;
use super::lines::Chain;
use super::operand::{FIRST_AGPR, FIRST_VGPR, Register};
use amdgpu::message::Location;

pub type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// The first DWARF number of each file of 256 registers, for 32 lanes and for 64.
const NUMBERING: [(u16, Register); 4] = [
    (1536, FIRST_VGPR),
    (2048, FIRST_AGPR),
    (2560, FIRST_VGPR),
    (3072, FIRST_AGPR),
];

pub struct Dwarf<'a> {
    context: Context<Bytes<'a>>,
    /// From this address on, the register holds this variable. Sorted.
    pub variables: Vec<(u64, Register, String)>,
}

/// They are copies where the file has them compressed.
pub fn sections<'a>(elf: &Elf<'a>) -> Result<DwarfSections<Cow<'a, [u8]>>> {
    // Until it is linked, the debug info holds no addresses.
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    Ok(DwarfSections::load(|id| {
        let section = elf.section_by_name(id.name()).filter(|_| is_linked);
        section.map_or(Ok(Cow::default()), |section| section.uncompressed_data())
    })?)
}

impl<'a> Dwarf<'a> {
    pub fn of(sections: &'a DwarfSections<Cow<[u8]>>) -> Result<Dwarf<'a>> {
        let load = || sections.borrow(|data| Bytes::new(data, LittleEndian));
        let mut variables = variables(&load())?;
        variables.sort();
        let context = Context::from_dwarf(load())?;
        Ok(Dwarf { context, variables })
    }

    pub fn chain(&self, address: u64) -> Result<Chain> {
        let (mut frames, mut chain) = (
            self.context.find_frames(address).skip_all_loads()?,
            Vec::new(),
        );
        while let Some(frame) = frames.next()? {
            chain.extend(frame.location.and_then(|place| {
                Some(Location {
                    file: place.file?.to_owned(),
                    line: place.line.filter(|&line| line > 0)?,
                    column: place.column.unwrap_or(0),
                })
            }));
        }
        Ok(chain)
    }
}

fn variables(dwarf: &gimli::Dwarf<Bytes>) -> gimli::Result<Vec<(u64, Register, String)>> {
    let (mut found, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            let Some(location) = entry.attr_value(gimli::DW_AT_location) else {
                continue;
            };
            let name = match entry.attr_value(gimli::DW_AT_abstract_origin) {
                Some(AttributeValue::UnitRef(origin)) => {
                    unit.entry(origin)?.attr_value(gimli::DW_AT_name)
                }
                _ => entry.attr_value(gimli::DW_AT_name),
            };
            let (Some(name), Some(mut places)) = (name, dwarf.attr_locations(&unit, location)?)
            else {
                continue;
            };
            let name = dwarf.attr_string(&unit, name)?.to_string_lossy();
            while let Some(place) = places.next()? {
                // AMD's compilers use operations of their own, which end the reading of a place.
                let mut operations = place.data.operations(unit.encoding());
                while let Ok(Some(operation)) = operations.next() {
                    if let Operation::Register { register }
                    | Operation::RegisterOffset { register, .. } = operation
                    {
                        let own = |&(first, ours): &(u16, Register)| {
                            register
                                .0
                                .checked_sub(first)
                                .filter(|&at| at < 256)
                                .map(|at| ours + at)
                        };
                        let register = NUMBERING.iter().find_map(own);
                        found.extend(
                            register
                                .map(|register| (place.range.begin, register, name.to_string())),
                        );
                    }
                }
            }
        }
    }
    Ok(found)
}
