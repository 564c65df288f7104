//! What a run of the oracle found.

use std::collections::BTreeMap;
use std::fmt;

use crate::generate::Family;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The program gives another result, or has undefined behaviour, after the passes.
    Mismatch,
    /// A crash or a verifier's complaint.
    Tool,
    /// The program was invalid to begin with.
    Generator,
    /// The wave interpreter lacks an instruction.
    Interpreter,
}

pub struct Failure {
    pub family: Family,
    pub seed: u64,
    pub fault: Fault,
    pub treatment: String,
    pub cause: String,
    pub listing: String,
}

#[derive(Default)]
pub struct Report {
    pub agreed: u64,
    /// Programs that also went through llc's machine verifier.
    pub compiled: u64,
    pub failures: Vec<Failure>,
    /// Programs that fail without the plugin too, each with the cause.
    pub aside: BTreeMap<u64, String>,
    /// How often each `pass/name` fired.
    pub rewrites: BTreeMap<String, u64>,
    /// What `ci/checks/oracle.sh` calls the run, if it was one of machine code.
    pub wave_run: Option<&'static str>,
}

impl Report {
    pub fn set_aside(&mut self, seed: u64, cause: &anyhow::Error) {
        self.aside.insert(seed, format!("{cause:#}"));
    }

    pub fn count_rewrites(&mut self, rewrites: Vec<String>) {
        for rewrite in rewrites {
            *self.rewrites.entry(rewrite).or_default() += 1;
        }
    }

    pub fn merge(mut self, other: Report) -> Report {
        self.agreed += other.agreed;
        self.compiled += other.compiled;
        self.failures.extend(other.failures);
        self.aside.extend(other.aside);
        for (rewrite, count) in other.rewrites {
            *self.rewrites.entry(rewrite).or_default() += count;
        }
        self
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

impl fmt::Display for Report {
    /// Every failure has a line, and the shortest one is shown in full.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(shortest) = self.failures.iter().min_by_key(|each| each.listing.len()) {
            let Failure {
                seed,
                treatment,
                cause,
                listing,
                ..
            } = shortest;
            writeln!(f, "{listing}\nSeed {seed}, {treatment}: {cause}")?;
            writeln!(
                f,
                "Replay it: ci/checks/oracle.sh {} 1 {seed}\n",
                self.wave_run.unwrap_or(shortest.family.name())
            )?;
        }
        for Failure {
            seed, fault, cause, ..
        } in &self.failures
        {
            writeln!(f, "failed     {seed:>7}  {fault:?}: {}", first_line(cause))?;
        }
        for (seed, cause) in &self.aside {
            writeln!(f, "set aside  {seed:>7}  {}", first_line(cause))?;
        }
        for (rewrite, count) in &self.rewrites {
            writeln!(f, "fired      {count:>7}  {rewrite}")?;
        }
        write!(
            f,
            "{} programs agree, {} fail and {} are set aside",
            self.agreed,
            self.failures.len(),
            self.aside.len()
        )?;
        match self.wave_run {
            Some(_) => writeln!(f),
            None => writeln!(f, "; {} passed the machine verifier", self.compiled),
        }
    }
}
