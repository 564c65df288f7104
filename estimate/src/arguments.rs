//! Finds the bytes that each given argument stands for, and refuses a value that they cannot hold.

use std::collections::BTreeMap;

use amdgpu::recorder::Piece;
use amdgpu::text::{count, list};
use half::f16;
use isa::metadata::{Argument, Kind};
use serde::{Deserialize, Serialize};
use wave::dry::uses::{self, Use};

use crate::code::Code;
use crate::given::Given;
use crate::launch::Number;
use crate::recorded;

const MOST_LISTED: usize = 12;
/// The key of a refusal of all the arguments that were recorded.
pub const RECORDING: &str = "the recording";

#[derive(Default)]
pub struct Arguments {
    /// By their offset among all the arguments.
    pub values: BTreeMap<usize, Value>,
    /// Those of a recording, in the same way. The others go over them.
    pub recorded: BTreeMap<usize, Vec<u8>>,
    pub refused: Vec<Refusal>,
    pub uses: BTreeMap<usize, Use>,
}

pub struct Value {
    pub bytes: Vec<u8>,
    /// The value, with all that is known of what it was given for. It differs if a key has come to mean something else.
    pub meaning: String,
}

/// An argument of a launch that a kernel does not take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub key: String,
    /// If so, the key may be meant for another kernel. If not, its value is at fault.
    pub is_absent: bool,
    pub why: String,
}

/// What a key names.
struct Place {
    index: usize,
    /// From the start of that argument.
    offset: usize,
    size: usize,
    kind: Option<Kind>,
}

impl Arguments {
    pub fn of(code: &Code, given: &Given) -> Arguments {
        let (all, stated) = (Vec::from_iter(given.arguments()), &given.launch.arguments);
        let mut arguments = Arguments::default();
        if all.iter().any(|argument| argument.kind == "by_value") {
            arguments.uses = uses::of(&code.program, &given.inputs);
        }
        if let Some(recorded) = &given.launch.recorded {
            arguments.add_recorded(&recorded.arguments, &all);
        }
        for (key, number) in stated {
            let refusal = |is_absent, why| Refusal {
                key: key.clone(),
                is_absent,
                why,
            };
            let bound = place(key, &all, stated)
                .map_err(|why| refusal(true, why))
                .and_then(|place| {
                    let argument = all[place.index];
                    let at = argument.offset.saturating_add(place.offset);
                    let kind = place.kind.or_else(|| arguments.kind_by_use(at, place.size));
                    if place.kind == Some(Kind::Pointer) && *number != Number::Whole(0) {
                        return Err(refusal(
                            true,
                            "it is a pointer, which can only be given as 0".into(),
                        ));
                    }
                    let bytes = bytes(*number, place.size, kind, place.kind.is_some())
                        .map_err(|why| refusal(false, why))?;
                    Ok((
                        at,
                        Value {
                            bytes,
                            meaning: format!("{number} for {}", meaning(&place, &all)),
                        },
                    ))
                });
            match bound {
                Ok((at, value)) => drop(arguments.values.insert(at, value)),
                Err(refusal) => arguments.refused.push(refusal),
            }
        }
        arguments
    }

    fn add_recorded(&mut self, recorded: &[Vec<Piece>], all: &[&Argument]) {
        let fits = |(pieces, argument): (&Vec<Piece>, &&Argument)| {
            let is_number = matches!(pieces[..], [Piece::Bytes(ref bytes)] if bytes.iter().any(|&byte| byte != 0));
            pieces.iter().map(Piece::size).sum::<usize>() == argument.size
                && !(is_number && argument.kind == "global_buffer")
        };
        if recorded.len() != all.len() || !recorded.iter().zip(all).all(fits) {
            let why = "its arguments are no longer those that were recorded".into();
            return self.refused.push(Refusal {
                key: RECORDING.into(),
                is_absent: true,
                why,
            });
        }
        for (pieces, argument) in recorded.iter().zip(all) {
            let mut at = argument.offset;
            for piece in pieces {
                self.recorded.extend(match piece {
                    Piece::Bytes(bytes) => Some((at, bytes.clone())),
                    Piece::Pointer(pointer) => {
                        Some((at, recorded::address(*pointer).to_le_bytes().into()))
                    }
                    Piece::Unknown(_) => None,
                });
                at = at.saturating_add(piece.size());
            }
        }
    }

    pub fn is_choice(&self, argument: &Argument) -> bool {
        argument.size == 4
            && self
                .uses
                .get(&argument.offset)
                .is_some_and(|own| own.is_choice())
    }

    fn kind_by_use(&self, at: usize, size: usize) -> Option<Kind> {
        let words = self
            .uses
            .range(at..at.saturating_add(size))
            .filter(|_| size >= 4);
        let uses = words.fold((false, false), |(float, integer), (_, own)| {
            (
                float || own.as_float,
                integer || own.as_integer || own.as_upper_half,
            )
        });
        match uses {
            (true, false) => Some(Kind::Float),
            (false, true) => Some(Kind::Signed),
            _ => None,
        }
    }
}

/// Splits `f.end` or `0+40` after the argument, and finds that.
fn argument_in<'k>(key: &'k str, all: &[&Argument]) -> Result<(usize, &'k str), String> {
    let (head, rest) = key.split_at(key.find(['.', '[', '+']).unwrap_or(key.len()));
    let names = Vec::from_iter(all.iter().filter_map(|argument| argument.name()));
    let index = match head.parse() {
        Ok(index) if index < all.len() => Ok(index),
        Ok(_) => Err(format!(
            "it has only {}, counted from 0",
            count(all.len(), "argument")
        )),
        Err(_) if names.is_empty() => {
            Err("its code has no names of arguments; give the place, counted from 0".into())
        }
        Err(_) => {
            let named = all
                .iter()
                .position(|argument| argument.name() == Some(head));
            named.ok_or_else(|| format!("it has no argument `{head}`, but {}", some_of(&names)))
        }
    };
    Ok((index?, rest))
}

fn offset_in(rest: &str) -> Option<usize> {
    rest.strip_prefix('+')?.parse().ok()
}

fn place(key: &str, all: &[&Argument], stated: &[(String, Number)]) -> Result<Place, String> {
    let (index, rest) = argument_in(key, all)?;
    let (argument, whole) = (all[index], all[index].size);
    let paths = Vec::from_iter(
        argument
            .fields
            .iter()
            .filter_map(|field| field.path.get(1..)),
    );
    let field = argument.fields.iter().find(|field| field.path == rest);
    let (offset, size, kind) = match (offset_in(rest), field) {
        _ if rest.is_empty() && whole <= 8 => (0, whole, argument.type_kind()),
        _ if rest.is_empty() => {
            return Err(format!(
                "it is a struct of {whole} bytes; give a field, as {index}+OFFSET or NAME.FIELD"
            ));
        }
        (Some(offset), _) if offset < whole => {
            let is_next = |(other, _): &(String, _)| {
                argument_in(other, all)
                    .is_ok_and(|(own, rest)| own == index && offset_in(rest) == Some(offset + 4))
            };
            let is_wide = offset.is_multiple_of(8) && !stated.iter().any(is_next);
            let size = (whole - offset).min(if is_wide { 8 } else { 4 });
            let field = argument
                .fields
                .iter()
                .find(|field| field.offset == offset && field.size <= size);
            (
                offset,
                field.map_or(size, |field| field.size),
                field
                    .map(|field| field.kind)
                    .filter(|&kind| kind != Kind::Pointer),
            )
        }
        (Some(_), _) => return Err(format!("that argument has only {whole} bytes")),
        (None, Some(field))
            if field.size <= 8 && field.offset.saturating_add(field.size) <= whole =>
        {
            (field.offset, field.size, Some(field.kind))
        }
        _ if rest.starts_with('+') => return Err("an offset is a number of bytes".into()),
        _ if argument.fields.is_empty() => {
            return Err(format!(
                "only code built with -g has names of fields; give the offset in bytes, as {index}+OFFSET"
            ));
        }
        _ if paths.is_empty() => return Err("that argument is no struct".into()),
        _ => {
            return Err(format!(
                "that argument has no such field, but {}",
                some_of(&paths)
            ));
        }
    };
    Ok(Place {
        index,
        offset,
        size,
        kind,
    })
}

fn some_of(names: &[&str]) -> String {
    let mut quoted = Vec::from_iter(
        names
            .iter()
            .take(MOST_LISTED)
            .map(|name| format!("`{name}`")),
    );
    quoted.extend((names.len() > MOST_LISTED).then(|| "more".to_owned()));
    list(&quoted)
}

/// With no name to go by, any change to the signature may have moved the argument.
fn meaning(place: &Place, all: &[&Argument]) -> String {
    let shape = |argument: &&Argument| match argument.type_kind() {
        Some(Kind::Pointer) => "pointer".into(),
        _ => format!("{} B", argument.size),
    };
    let argument = all[place.index];
    let whole = match argument.name() {
        Some(name) => format!("`{name}`"),
        None => format!(
            "argument {} of ({})",
            place.index,
            Vec::from_iter(all.iter().map(shape)).join(", ")
        ),
    };
    match argument
        .fields
        .iter()
        .find(|field| field.offset == place.offset)
    {
        _ if place.size == argument.size => whole,
        Some(field) => format!("`{}` in {whole}", field.path.trim_start_matches('.')),
        None => format!("byte {} of the {} in {whole}", place.offset, argument.size),
    }
}

/// The sign of an integer is known only where its type `is_recorded`.
fn bytes(
    number: Number,
    size: usize,
    kind: Option<Kind>,
    is_recorded: bool,
) -> Result<Vec<u8>, String> {
    let bits = match (number, kind) {
        (Number::Float(_), Some(Kind::Signed | Kind::Unsigned)) => {
            return Err(format!("it is an integer, and {number} is a float"));
        }
        (Number::Float(value), _) => float_bits(value, size),
        (Number::Whole(value), Some(Kind::Float)) => float_bits(value as f64, size),
        (Number::Whole(value), _) => {
            let values = 1i128 << (8 * size);
            let range = match kind.filter(|_| is_recorded) {
                Some(Kind::Signed) => -values / 2..values / 2,
                Some(Kind::Unsigned) if size < 8 => 0..values,
                _ => -values / 2..values,
            };
            range.contains(&value.into()).then_some(value as u64)
        }
    };
    let bits =
        bits.ok_or_else(|| format!("{number} does not fit in its {}", count(size, "byte")))?;
    Ok(bits.to_le_bytes()[..size].to_vec())
}

pub fn float_bits(value: f64, size: usize) -> Option<u64> {
    let (half, single) = (f16::from_f64(value), value as f32);
    match size {
        2 if half.is_finite() => Some(half.to_bits().into()),
        4 if single.is_finite() => Some(single.to_bits().into()),
        8 if value.is_finite() => Some(value.to_bits()),
        _ => None,
    }
}
