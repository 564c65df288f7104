//! What a run shows to the outside, and when one run may stand in for another.

use anyhow::{Context, Result, bail, ensure};

use super::memory::Byte;

pub struct Event {
    pub what: &'static str,
    pub bytes: Vec<Byte>,
}

pub struct Outcome {
    /// Volatile accesses in order, then the result.
    pub events: Vec<Event>,
    /// What the arguments' buffers hold at the end.
    pub buffers: Vec<Vec<Byte>>,
}

impl Outcome {
    /// Every bit that `expected` defines must be the same here. Its poison and undef allow more.
    pub fn refines(&self, expected: &Outcome) -> Result<()> {
        for (number, (found, expected)) in self.events.iter().zip(&expected.events).enumerate() {
            let what = expected.what;
            ensure!(
                found.what == what && found.bytes.len() == expected.bytes.len(),
                "event {number} is {} of {} bytes, not {what} of {}",
                found.what,
                found.bytes.len(),
                expected.bytes.len()
            );
            bytes_refine(&found.bytes, &expected.bytes)
                .with_context(|| format!("event {number}, {what}"))?;
        }
        let (found, wanted) = (self.events.len(), expected.events.len());
        ensure!(found == wanted, "{found} events, not {wanted}");
        for (number, (found, expected)) in self.buffers.iter().zip(&expected.buffers).enumerate() {
            bytes_refine(found, expected).with_context(|| format!("buffer {number}"))?;
        }
        Ok(())
    }
}

fn bytes_refine(found: &[Byte], expected: &[Byte]) -> Result<()> {
    for (offset, (found, expected)) in found.iter().zip(expected).enumerate() {
        // Strictly, poison does not refine undef. LLVM's own passes do not keep that apart.
        if found == expected || expected.poison || expected.undef == 0xff {
            continue;
        }
        let defined = !expected.undef;
        let wrong = if found.poison {
            "poison".to_owned()
        } else if found.undef & defined != 0 {
            "undef".to_owned()
        } else if (found.bits ^ expected.bits) & defined != 0 {
            format!("{:#04x}", found.bits)
        } else {
            continue;
        };
        bail!("byte {offset} is {wrong}, not {:#04x}", expected.bits);
    }
    Ok(())
}
