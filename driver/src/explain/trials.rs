//! One kernel's trials, and what each gave. A set of edits is built at most once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use amdgpu::message::Message;

use crate::experiment::Experiment;
use crate::judge::remedies;
use crate::model::explanation::{Explained, Outcome};
use crate::model::{Edit, Edits, Trial};
use crate::toolchain::{Ending, Recipe};

pub struct Tried {
    /// Without those that found nothing to change.
    pub edits: Edits,
    pub trial: Trial,
    /// They say where the edits were made.
    pub messages: Vec<Message>,
}

type Endings = BTreeMap<Edits, Ending<Arc<Tried>>>;

pub struct Trials<'a> {
    pub experiment: Experiment<'a>,
    pub explained: &'a Explained,
    endings: Mutex<Endings>,
}

impl<'a> Trials<'a> {
    pub fn new(experiment: Experiment<'a>, explained: &'a Explained) -> Self {
        Trials {
            experiment,
            explained,
            endings: Mutex::default(),
        }
    }

    pub fn endings(&self) -> MutexGuard<'_, Endings> {
        self.endings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if there was nothing to change, no time, or a tool failed.
    pub fn run(&self, edits: impl IntoIterator<Item = Edit>) -> Option<Arc<Tried>> {
        let edits = Some(Edits::from_iter(edits)).filter(|edits| !edits.is_empty())?;
        if !self.endings().contains_key(&edits) {
            let ending = self.compile(&edits);
            self.endings().insert(edits.clone(), ending);
        }
        let rest = match &self.endings()[&edits] {
            Ending::Built(tried) => return Some(tried.clone()),
            Ending::SameAs(rest) => rest.clone(),
            Ending::OutOfTime | Ending::Failed(_) => return None,
        };
        self.run(rest)
    }

    fn compile(&self, edits: &Edits) -> Ending<Arc<Tried>> {
        let kernel = &self.explained.kernel;
        let recipe = Recipe {
            kernels: vec![kernel.name.clone()],
            edits: edits.clone(),
            ..Recipe::default()
        };
        match self.experiment.run(recipe, std::slice::from_ref(kernel)) {
            Err(error) => Ending::Failed(format!("{error:#}")),
            Ok(Ending::Built(round)) if round.trials.is_empty() => {
                Ending::Failed("the trial lost the kernel".into())
            }
            Ok(ending) => ending.map(|mut round| {
                Arc::new(Tried {
                    edits: edits.clone(),
                    trial: round.trials.remove(0),
                    messages: round.messages,
                })
            }),
        }
    }

    /// Less is better.
    pub fn rank(&self, tried: &Tried) -> Vec<i64> {
        remedies::judge(self.explained).rank(tried.trial.figures())
    }

    pub fn helped(&self, tried: &Tried) -> bool {
        remedies::saves_time(&self.explained.kernel, &tried.trial)
            || !tried.edits.iter().any(Edit::is_for_time)
                && remedies::helps(self.explained, &tried.trial)
    }

    pub fn is_enough(&self, tried: &Tried) -> bool {
        remedies::is_enough(self.explained, &tried.trial)
    }

    pub fn outcome(&self, ending: &Ending<Arc<Tried>>) -> Outcome {
        match ending {
            Ending::Built(tried) if self.helped(tried) => Outcome::Helped,
            Ending::Built(_) | Ending::SameAs(_) => Outcome::NoGain,
            Ending::OutOfTime => Outcome::OutOfTime,
            Ending::Failed(_) => Outcome::Failed,
        }
    }
}
