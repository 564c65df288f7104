//! The cheapest instructions in which each lane reads a given lane. The encodings are those of AMD's ISA manuals.

use amdgpu::Gpu;

/// DPP works within rows, each of four banks.
const ROW: u32 = 16;
const BANK: u32 = 4;
const ALL_FOUR: u32 = 0xf;

/// A DPP move. It writes only the lanes that are in one of its rows and one of its banks.
#[derive(Clone, Copy)]
pub struct Move {
    pub control: u32,
    pub rows: u32,
    pub banks: u32,
}

#[derive(Clone)]
pub enum Form {
    /// It writes every lane.
    Dpp(Move),
    /// The lanes that it leaves out keep their own value.
    DppOrOwn(Move),
    /// Each writes the banks that the other leaves out.
    TwoDpps([Move; 2]),
    /// The lanes that are not in the mask keep their own value.
    DppAndChoice {
        moved: Move,
        lanes: u64,
        wave_size: u32,
    },
    /// Four bits for each lane of a row name a lane of that row, or of the other in its pair.
    Permlane { crosses_rows: bool, selectors: u64 },
    /// `ds_swizzle`'s offset. It goes through the LDS unit too, but needs no address.
    Swizzle(u32),
}

/// A value of `dpp_ctrl`, with the lanes in which it reads what is wanted.
struct Candidate {
    control: u32,
    serves: u64,
}

impl Form {
    /// `sources` has the lane that each lane reads.
    pub fn of(sources: &[u32], gpu: Gpu) -> Option<Form> {
        let (generation, all) = (gpu.processor.generation, lanes_where(sources, |_, _| true));
        let moving = lanes_where(sources, |lane, source| lane != source);
        // On RDNA a `ds_bpermute` may not leave its half of the wave, and no form for RDNA does.
        if !(8..=12).contains(&generation) || moving == 0 {
            return None;
        }
        let candidates = candidates(sources, generation);
        let serving = |lanes: u64| candidates.iter().find(|each| each.serves & lanes == lanes);
        let whole = |each: &Candidate| Move {
            control: each.control,
            rows: ALL_FOUR,
            banks: ALL_FOUR,
        };
        let or_own = || {
            let (rows, banks) = rows_and_banks(moving);
            let control = serving(in_rows_and_banks(rows, banks) & all)?.control;
            Some(Form::DppOrOwn(Move {
                control,
                rows,
                banks,
            }))
        };
        let with_choice = || {
            let (moved, wave_size) = (whole(serving(moving)?), gpu.wave_size);
            Some(Form::DppAndChoice {
                moved,
                lanes: moving,
                wave_size,
            })
        };
        (serving(all).map(whole).map(Form::Dpp))
            .or_else(|| permlane(sources).filter(|_| generation >= 10))
            .or_else(or_own)
            .or_else(|| two_moves(&candidates, all))
            .or_else(with_choice)
            .or_else(|| swizzle(sources))
    }

    /// The name and the end of its remark.
    pub fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Dpp(_) => ("Dpp", "a DPP operand"),
            Self::DppOrOwn(_) => ("DppOrOwn", "a DPP move of some of the lanes"),
            Self::TwoDpps(_) => ("TwoDpps", "two DPP moves"),
            Self::DppAndChoice { .. } => ("DppAndChoice", "a DPP move and a select"),
            Self::Permlane { .. } => ("Permlane", "a permlane"),
            Self::Swizzle(_) => ("Swizzle", "a ds_swizzle"),
        }
    }
}

fn lanes_where(sources: &[u32], test: impl Fn(u32, u32) -> bool) -> u64 {
    let lanes = (0..)
        .zip(sources)
        .filter(|&(lane, &source)| test(lane, source));
    lanes.map(|(lane, _)| 1 << lane).sum()
}

fn in_rows_and_banks(rows: u32, banks: u32) -> u64 {
    let is_written = |lane: &u32| rows >> (lane / ROW) & banks >> (lane % ROW / BANK) & 1 == 1;
    (0..64).filter(is_written).map(|lane| 1 << lane).sum()
}

/// The masks that take in all of these lanes.
fn rows_and_banks(lanes: u64) -> (u32, u32) {
    let lanes = (0..64).filter(|lane| lanes >> lane & 1 == 1);
    lanes.fold((0, 0), |(rows, banks), lane| {
        (rows | 1 << (lane / ROW), banks | 1 << (lane % ROW / BANK))
    })
}

fn candidates(sources: &[u32], generation: u32) -> Vec<Candidate> {
    let mut found = Vec::new();
    let mut offer = |control: u32, reads: &dyn Fn(u32, u32) -> bool| {
        let serves = lanes_where(sources, reads);
        found.extend((serves != 0).then_some(Candidate { control, serves }));
    };
    let same_row = |lane: u32, source: u32| lane / ROW == source / ROW;
    let quad = (0..BANK)
        .map(|lane| (sources[lane as usize] % BANK) << (2 * lane))
        .sum();
    offer(quad, &|lane, source| {
        source == lane & !3 | quad >> (2 * (lane % BANK)) & 3
    });
    for by in 1..ROW {
        offer(0x100 + by, &|lane, source| {
            same_row(lane, source) && source == lane + by
        });
        offer(0x110 + by, &|lane, source| {
            same_row(lane, source) && source + by == lane
        });
        offer(0x120 + by, &|lane, source| {
            same_row(lane, source) && (source + by) % ROW == lane % ROW
        });
    }
    offer(0x140, &|lane, source| source == lane ^ 15);
    offer(0x141, &|lane, source| source == lane ^ 7);
    if generation < 10 {
        offer(0x130, &|lane, source| source == lane + 1);
        offer(0x134, &|lane, source| source == (lane + 1) % 64);
        offer(0x138, &|lane, source| source + 1 == lane);
        offer(0x13c, &|lane, source| (source + 1) % 64 == lane);
    } else {
        for within in 0..ROW {
            offer(0x150 + within, &|lane, source| {
                same_row(lane, source) && source % ROW == within
            });
            offer(0x160 + within, &|lane, source| source == lane ^ within);
        }
    }
    found
}

fn two_moves(candidates: &[Candidate], all: u64) -> Option<Form> {
    let in_banks = |each: &Candidate| Move {
        control: each.control,
        rows: ALL_FOUR,
        banks: ALL_FOUR & !rows_and_banks(all & !each.serves).1,
    };
    let moves = Vec::from_iter(candidates.iter().map(in_banks));
    let mut pairs = moves
        .iter()
        .flat_map(|&first| moves.iter().map(move |&second| [first, second]));
    pairs
        .find(|[first, second]| first.banks | second.banks == ALL_FOUR)
        .map(Form::TwoDpps)
}

fn permlane(sources: &[u32]) -> Option<Form> {
    let first_row = &sources[..ROW as usize];
    let other = first_row[0] & ROW;
    let differs = |lane: u32, source| {
        source != (lane & !(ROW - 1)) ^ other | first_row[(lane % ROW) as usize] & (ROW - 1)
    };
    let selectors =
        (first_row.iter().rev()).fold(0, |all, source| all << 4 | u64::from(source % ROW));
    (lanes_where(sources, differs) == 0).then_some(Form::Permlane {
        crosses_rows: other != 0,
        selectors,
    })
}

/// Within each 32 lanes, each bit of the lane's number is kept, inverted, cleared or set.
fn swizzle(sources: &[u32]) -> Option<Form> {
    let (of_zeros, of_ones) = (sources[0] % 32, sources[31] % 32);
    let kept = of_zeros ^ of_ones;
    let differs = |lane: u32, source| source != lane & (32 | kept) ^ of_zeros;
    let (set, inverted) = (of_zeros & !kept, of_zeros & kept);
    (lanes_where(sources, differs) == 0).then_some(Form::Swizzle(kept | set << 5 | inverted << 10))
}
