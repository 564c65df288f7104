//! A kernel's parameters in its debug info: their names, and the fields of their types.

use addr2line::gimli::{self, AttributeValue, LittleEndian, UnitOffset, UnitRef};
use anyhow::Result;

use super::dwarf::{self, Bytes};
use super::elf::Elf;
use super::metadata::{Field, Kind};

/// No more of an argument is described than this.
const MAX_FIELDS: usize = 1024;
const MAX_DEPTH: usize = 32;

type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

/// Empty unless the kernel is described, with `count` parameters.
pub fn of(
    code_object: &[u8],
    kernel: &str,
    count: usize,
) -> Result<Vec<(Option<String>, Vec<Field>)>> {
    let sections = dwarf::sections(&Elf::parse(code_object)?)?;
    let dwarf = sections.borrow(|data| Bytes::new(data, LittleEndian));
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let (types, mut entries) = (Types(unit.unit_ref(&dwarf)), unit.entries());
        while let Some(entry) = entries.next_dfs()? {
            let symbol = || {
                types
                    .text(entry, gimli::DW_AT_linkage_name)
                    .or_else(|| types.text(entry, gimli::DW_AT_name))
            };
            if entry.tag() != gimli::DW_TAG_subprogram || symbol().as_deref() != Some(kernel) {
                continue;
            }
            let mut parameters = Vec::new();
            for child in types.children(entry)? {
                if child.tag() == gimli::DW_TAG_formal_parameter {
                    let mut fields = Vec::new();
                    types.add_fields(&child, String::new(), (0, 0), &mut fields)?;
                    parameters.push((types.text(&child, gimli::DW_AT_name), fields));
                }
            }
            if parameters.len() == count {
                return Ok(parameters);
            }
        }
    }
    Ok(Vec::new())
}

struct Types<'u, 'a>(UnitRef<'u, Bytes<'a>>);

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<usize> {
    entry.attr_value(attribute)?.udata_value()?.try_into().ok()
}

fn type_of(entry: &Entry) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

impl<'a> Types<'_, 'a> {
    fn text(&self, entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<String> {
        let text = self.0.attr_string(entry.attr_value(attribute)?).ok()?;
        Some(text.to_string_lossy().into_owned())
    }

    fn children(&self, entry: &Entry<'a>) -> gimli::Result<Vec<Entry<'a>>> {
        let mut tree = self.0.entries_tree(Some(entry.offset()))?;
        let (mut children, mut all) = (tree.root()?.children(), Vec::new());
        while let Some(child) = children.next()? {
            all.push(child.entry().clone());
        }
        Ok(all)
    }

    /// Adds the fields of `holder`'s type, which lies at an offset and a depth. Returns its size.
    fn add_fields(
        &self,
        holder: &Entry<'a>,
        path: String,
        (offset, depth): (usize, usize),
        fields: &mut Vec<Field>,
    ) -> gimli::Result<usize> {
        let Some(own) = type_of(holder).filter(|_| depth < MAX_DEPTH && fields.len() < MAX_FIELDS)
        else {
            return Ok(0);
        };
        let own = self.0.entry(own)?;
        let mut size = number(&own, gimli::DW_AT_byte_size).unwrap_or(8);
        let kind = match (own.tag(), own.attr_value(gimli::DW_AT_encoding)) {
            (gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type, _) => Kind::Pointer,
            (_, Some(AttributeValue::Encoding(gimli::DW_ATE_float))) => Kind::Float,
            (
                _,
                Some(AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char)),
            ) => Kind::Signed,
            (gimli::DW_TAG_base_type, _) => Kind::Unsigned,
            (
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type,
                _,
            ) => {
                for member in self.children(&own)? {
                    // A base class has no name, and a static member no place.
                    let in_bits =
                        number(&member, gimli::DW_AT_data_bit_offset).map(|bits| bits / 8);
                    let Some(place) =
                        number(&member, gimli::DW_AT_data_member_location).or(in_bits)
                    else {
                        continue;
                    };
                    // A bit field cannot be given by its name.
                    let name = match in_bits {
                        Some(_) => ".?".into(),
                        None => String::from_iter(
                            self.text(&member, gimli::DW_AT_name)
                                .map(|name| format!(".{name}")),
                        ),
                    };
                    self.add_fields(
                        &member,
                        path.clone() + &name,
                        (offset.saturating_add(place), depth + 1),
                        fields,
                    )?;
                }
                return Ok(size);
            }
            (gimli::DW_TAG_array_type, _) => {
                let lengths = self
                    .children(&own)?
                    .into_iter()
                    .map(|range| number(&range, gimli::DW_AT_count));
                size = 0;
                for index in 0..lengths
                    .flatten()
                    .fold(1, usize::saturating_mul)
                    .min(MAX_FIELDS)
                {
                    let place = (offset.saturating_add(size), depth + 1);
                    size = size.saturating_add(self.add_fields(
                        &own,
                        format!("{path}[{index}]"),
                        place,
                        fields,
                    )?);
                }
                return Ok(size);
            }
            // Another name for a type, such as `const` or an enum.
            _ => return self.add_fields(&own, path, (offset, depth + 1), fields),
        };
        fields.push(Field {
            path,
            offset,
            size,
            kind,
        });
        Ok(size)
    }
}
