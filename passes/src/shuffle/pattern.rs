//! What an integer is in each lane, if it is made of constants and the lane's number alone.

use foldhash::HashMap;

use crate::llvm::{Function, Value};

/// HIP's own shuffles take under ten steps.
const MAX_DEPTH: u32 = 24;

pub struct Lanes {
    wave_size: u32,
    /// A constant for each lane.
    known: HashMap<Value, Option<Vec<Value>>>,
}

impl Lanes {
    pub fn new(wave_size: u32) -> Lanes {
        let known = HashMap::default();
        Lanes { wave_size, known }
    }

    /// The lane that a `ds_bpermute`'s address names, for each lane. Higher bits are ignored.
    pub fn named_by(&mut self, function: &Function, address: Value) -> Option<Vec<u32>> {
        let addresses = self.of(function, address, MAX_DEPTH)?;
        let lane = |address: &Value| Some(address.as_unsigned()? as u32 / 4 % self.wave_size);
        addresses.iter().map(lane).collect()
    }

    fn of(&mut self, function: &Function, value: Value, depth: u32) -> Option<Vec<Value>> {
        if value.is_constant() {
            return Some(vec![value; self.wave_size as usize]);
        }
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let found = self.work_out(function, value, depth);
        self.known.insert(value, found.clone());
        found
    }

    fn work_out(&mut self, function: &Function, value: Value, depth: u32) -> Option<Vec<Value>> {
        let is_arithmetic = value.is_instruction()
            && value.ty().integer_bits().is_some()
            && !value.is_phi()
            && !value.touches_memory();
        let depth = depth.checked_sub(1).filter(|_| is_arithmetic)?;
        let operands = value
            .operands()
            .map(|operand| self.of(function, operand, depth));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let in_lane = |lane: u32| {
            let operands = Vec::from_iter(operands.iter().map(|each| each[lane as usize]));
            let count_below = |first: u32| {
                let below = (1u64 << lane.saturating_sub(first).min(32)) - 1;
                let count = (operands[0].as_unsigned()? & below).count_ones();
                Some(
                    value
                        .ty()
                        .constant((operands[1].as_unsigned()? + u64::from(count)) as i64),
                )
            };
            match () {
                _ if value.calls_exactly("llvm.amdgcn.mbcnt.lo") => count_below(0),
                _ if value.calls_exactly("llvm.amdgcn.mbcnt.hi") => count_below(32),
                _ if value.calls_exactly("llvm.amdgcn.wavefrontsize") => {
                    Some(value.ty().constant(self.wave_size.into()))
                }
                // These may look at other lanes, or at which are on.
                _ if value.calls_intrinsic("llvm.amdgcn.")
                    || value.is_call() && !value.is_intrinsic() =>
                {
                    None
                }
                _ => function
                    .fold(value, &operands)
                    .filter(|result| result.as_unsigned().is_some()),
            }
        };
        (0..self.wave_size).map(in_lane).collect()
    }
}
