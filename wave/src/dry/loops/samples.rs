//! The samples of an uneven loop: how far apart they may lie, and whether they settle its total.

use crate::dry::Amount;

/// The share of the total that one jump may get wrong, where the samples rise or fall steadily.
const ERROR_OF_A_JUMP: f64 = 0.01;
/// The total is unsure if its standard error is above this share.
const SETTLED: f64 = 0.02;
/// The instructions that the samples of a loop should take, and the fewest and the most jumps that this may mean.
const EFFORT: usize = 16_000;
const JUMPS: (usize, usize) = (2, 8);
/// The jumps where samples scatter.
const JUMPS_IN_SCATTER: u64 = 32;
const MOST_STALLS: u32 = 200;

pub struct Samples {
    /// By the turn at which each ended, those that were undone included.
    taken: Vec<(u64, Amount)>,
    /// The most stretches that the next jump may skip.
    reach: u64,
    /// A turn that is known to lie beyond the end.
    beyond: u64,
    /// How often no jump was possible.
    stalls: u32,
}

impl Samples {
    pub fn new() -> Samples {
        Samples {
            taken: Vec::new(),
            reach: u64::MAX,
            beyond: u64::MAX,
            stalls: 0,
        }
    }

    pub fn add(&mut self, turn: u64, amount: Amount) {
        if let Err(at) = self.taken.binary_search_by_key(&turn, |&(turn, _)| turn) {
            self.taken.insert(at, (turn, amount));
        }
    }

    /// How many stretches to skip from `turn`, in a loop of about `all` stretches of `stride` turns and `length` instructions.
    pub fn next_jump(&mut self, turn: u64, stride: u64, all: u64, length: usize) -> u64 {
        let jumps = match self.scatter() > SETTLED {
            true => JUMPS_IN_SCATTER,
            false => (EFFORT / 2 / length.max(1)).clamp(JUMPS.0, JUMPS.1) as u64,
        };
        // Jumps of one length could beat with a period of the loop.
        let jitter = 0.75 + 0.5 * (self.taken.len() as f64 * 0.618_034).fract();
        if turn >= self.beyond {
            self.beyond = u64::MAX;
        }
        let halfway = (self.beyond - turn) / stride / 2;
        let jump = (((all / jumps) as f64 * jitter) as u64)
            .min(self.reach)
            .min(halfway);
        self.reach = jump.saturating_mul(2).max(2);
        jump
    }

    /// A jump of so many stretches was undone.
    pub fn shorten(&mut self, skipped: u64) {
        self.reach = skipped / 2;
    }

    /// No jump was possible. Returns whether that has become the rule.
    pub fn stalls(&mut self) -> bool {
        self.stalls += 1;
        self.stalls > MOST_STALLS
    }

    pub fn overshot(&mut self, turn: u64) {
        self.beyond = turn;
    }

    /// Whether two samples may stand for the `share` of the loop that lies between them.
    pub fn may_span(&self, before: Amount, after: Amount, share: f64) -> bool {
        let error = before
            .distance(after)
            .share_of(before.with(after, f64::max))
            * share
            / 2.0;
        // To choose among scattered samples by their values would bias them.
        error <= ERROR_OF_A_JUMP || self.scatter() > SETTLED
    }

    pub fn are_settled(&self) -> bool {
        self.scatter() <= SETTLED * (self.taken.len() as f64).sqrt() / 2.0
    }

    /// How far a sample lies off a steady rise or fall, as a share of their mean.
    fn scatter(&self) -> f64 {
        let [(_, first), .., (_, last)] = self.taken[..] else {
            return 0.0;
        };
        let add = |sum: Amount, amount| sum.plus(1.0, amount);
        let total = self
            .taken
            .iter()
            .map(|&(_, amount)| amount)
            .fold(Amount::default(), add);
        let steps = self
            .taken
            .windows(2)
            .map(|pair| pair[0].1.distance(pair[1].1));
        steps
            .fold(Amount::default(), add)
            .plus(-1.0, first.distance(last))
            .share_of(total)
    }
}
