//! Which lines take a kernel's time, and what they spend it on.

use std::collections::{BTreeMap, HashMap};

use isa::access::Direction;
use isa::work::{Rate, Work};
use wave::Space;
use wave::dry::Touch;

use crate::evidence::Evidence;
use crate::result::{LineTime, Spent};
use crate::run::touches;

/// The GPU has no instruction for these. Each is known by one of those that it is made of.
const IN_SOFTWARE: [(&str, &str, &str); 4] = [
    ("v_div_scale", "", "divisions of floats, done in software"),
    ("v_rcp_iflag", "", "divisions of integers, done in software"),
    (
        "v_mul_f32",
        "0x5f7ffffc",
        "divisions of integers, done in software",
    ),
    // It adds the last bit that it keeps, to round to even.
    (
        "v_bfe_u32",
        ", 16, 1",
        "conversions to bf16, done in software",
    ),
];

fn of_access(touch: &Touch, adds_floats: bool) -> &'static str {
    match (touch.space, touch.direction) {
        (Space::Scratch, _) => "scratch",
        (Space::Lds, _) if adds_floats => "float atomics in LDS, which go one lane at a time",
        (Space::Lds, Direction::Load) if touch.bytes < 4 => "picking bytes from a table in LDS",
        (Space::Lds, Direction::Load) => "LDS loads",
        (Space::Lds, Direction::Store) => "LDS stores",
        (Space::Lds, Direction::Atomic) => "LDS atomics",
        (Space::Global, Direction::Load) => "loads",
        (Space::Global, Direction::Store) => "stores",
        (Space::Global, Direction::Atomic) => "atomics",
    }
}

/// Each site that takes time, with its share and what it does.
fn sites<'a>(evidence: &'a Evidence) -> impl Iterator<Item = (usize, f64, &'static str)> + 'a {
    let code = evidence.code;
    let accesses = HashMap::<_, _>::from_iter(
        touches(evidence.run.typical().trace.events()).map(|(event, touch)| (event.site, touch)),
    );
    let busy = evidence
        .shares
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, share)| *share > 0.0);
    let sequence = |(site, _): (usize, f64)| {
        let instruction = code.instructions[site];
        let is_mark = |(start, end, _): &&(&str, &str, &str)| {
            instruction.is_any(&[start])
                && instruction
                    .arguments
                    .split_once(end)
                    .is_some_and(|(_, rest)| {
                        end.is_empty() || !rest.starts_with(|next: char| next.is_ascii_digit())
                    })
        };
        Some((code.place(site)?, IN_SOFTWARE.iter().find(is_mark)?.2))
    };
    let in_software = BTreeMap::from_iter(busy.clone().filter_map(sequence));
    busy.map(move |(site, share)| {
        let instruction = code.instructions[site];
        let sequence = code.place(site).and_then(|place| in_software.get(place));
        let activity = match (code.work(site), accesses.get(&site), sequence) {
            (_, Some(touch), _) => of_access(touch, instruction.adds_floats_in_lds()),
            (Work::Vector(..) | Work::Scalar | Work::Pause(_), _, Some(sequence)) => sequence,
            (Work::Vector(..), ..) if instruction.is_any(&["v_cvt"]) => "conversions",
            (Work::Vector(..), ..) if instruction.is_register_move() => "moves between registers",
            (Work::Vector(Rate::Transcendental | Rate::DoubleTranscendental, _), ..) => {
                "roots, reciprocals and other functions"
            }
            (Work::Vector(Rate::Double, _), ..) => "arithmetic on doubles",
            (Work::Vector(_, 1..), ..) => "arithmetic on floats",
            (Work::Vector(..), ..) => "integer arithmetic and comparisons",
            (Work::Matrix(..), ..) => "matrix instructions",
            (Work::Scalar | Work::Branch, ..) => "scalar instructions and branches",
            (Work::Lds, ..) => "shuffles through LDS; DPP does those within 16 lanes without it",
            (Work::Memory | Work::ScalarMemory, ..) => "images and other accesses",
            (Work::WriteBack, ..) => "fences",
            (Work::Wait(_) | Work::Pause(_) | Work::Barrier, ..) => "waits",
        };
        (site, share, activity)
    })
}

fn largest_first<K>(shares: BTreeMap<K, f64>) -> Vec<(K, f64)> {
    let mut shares = Vec::from_iter(shares);
    shares.sort_by(|one, other| other.1.total_cmp(&one.1));
    shares
}

pub fn of_kernel(evidence: &Evidence) -> Vec<Spent> {
    let mut shares = BTreeMap::new();
    for (_, share, activity) in sites(evidence) {
        *shares.entry(activity).or_default() += share;
    }
    Vec::from_iter(
        largest_first(shares)
            .into_iter()
            .map(|(on, share)| Spent { on, share }),
    )
}

/// The costliest first.
pub fn lines(evidence: &Evidence) -> Vec<LineTime> {
    let mut lines = BTreeMap::<_, (BTreeMap<_, f64>, BTreeMap<_, f64>)>::new();
    for (site, share, activity) in sites(evidence) {
        if let Some(place) = evidence.code.place(site) {
            let (activities, calls) = lines.entry((&place.file, place.line)).or_default();
            let call = evidence
                .code
                .call(site)
                .filter(|call| (&call.file, call.line) != (&place.file, place.line));
            *activities.entry(activity).or_default() += share;
            *calls.entry(call).or_default() += share;
        }
    }
    let mut lines = Vec::from_iter(
        lines
            .into_iter()
            .map(|((file, line), (activities, calls))| LineTime {
                file: file.clone(),
                line,
                share: activities.values().sum(),
                spent_on: largest_first(activities)[0].0,
                called_from: largest_first(calls)[0].0.cloned(),
            }),
    );
    lines.sort_by(|one, other| other.share.total_cmp(&one.share));
    lines
}
