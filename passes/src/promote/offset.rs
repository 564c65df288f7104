//! A pointer as a byte offset into its alias set: `base + constant + Σ scale × value`, modulo 2³².

use crate::llvm::{Function, GepStep, Op, Value};
use crate::progression::Progression;

#[derive(Clone, Copy)]
pub struct Term {
    /// Sign-extended, as a GEP does.
    pub value: Value,
    pub scale: i32,
    /// An inbounds GEP cannot add more than the size of the object.
    pub inbounds: bool,
}

#[derive(Clone)]
pub struct Offset {
    /// The alloca, phi or select that the GEPs started from.
    pub base: Value,
    pub constant: i32,
    pub terms: Vec<Term>,
    /// Whether all of those GEPs are inbounds.
    pub inbounds: bool,
}

impl Offset {
    pub fn at(base: Value) -> Self {
        Self {
            base,
            constant: 0,
            terms: Vec::new(),
            inbounds: true,
        }
    }

    pub fn after_gep(mut self, steps: Vec<GepStep>, inbounds: bool) -> Self {
        self.inbounds &= inbounds;
        for step in steps {
            match step {
                GepStep::Constant(bytes) => {
                    self.constant = self.constant.wrapping_add(bytes as i32)
                }
                GepStep::Scaled { index, stride } => {
                    let (value, factor) = odd_factor(index);
                    let scale = stride.wrapping_mul(factor) as i32;
                    self.terms.extend((scale != 0).then_some(Term {
                        value,
                        scale,
                        inbounds,
                    }));
                }
            }
        }
        self
    }

    /// The true sum whenever `at` runs, before it wraps. Absent if the pointer is poison there.
    pub fn values(
        &self,
        function: &Function,
        base: Progression,
        set_bytes: i64,
        at: Value,
    ) -> Option<Progression> {
        let mut sum = base.plus(Progression::single(self.constant.into()));
        for term in &self.terms {
            let facts = function.facts(term.value, at);
            let mut values = Progression::of(facts);
            if term.inbounds {
                let bound = i128::from(set_bytes) / i128::from(term.scale).abs();
                values = values.within(-bound, bound)?;
            }
            sum = sum.plus(values.times(term.scale.into()));
        }
        Some(sum)
    }
}

/// Sees the stride in `i * 12`. Known bits already see it in `i * 8`.
fn odd_factor(index: Value) -> (Value, i64) {
    if let Op::MultiplyNoSignedWrap(left, right) = index.op()
        && let Some(factor) = right.as_signed().filter(|factor| factor.count_ones() > 1)
    {
        return (left, factor);
    }
    (index, 1)
}
