//! Lets a [`Kernel`] carry its [`Timing`].
//!
//! Programs can write a `Kernel` out field by field, so a new field would break them. Instead its
//! `code` holds an empty token, which copies and moves keep, and the timing is filed under that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::pressure::Code;
use super::{Kernel, Timing};

/// By the token's address, which no other can have while the weak reference lasts.
type Files = BTreeMap<usize, (Weak<Code>, Arc<Timing>)>;

/// With the number of files at which those of dropped kernels are cleared out.
static FILES: Mutex<(Files, usize)> = Mutex::new((BTreeMap::new(), 0));

fn files() -> MutexGuard<'static, (Files, usize)> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find(token: &Option<Arc<Code>>) -> Option<Arc<Timing>> {
    let address = Arc::as_ptr(token.as_ref()?).addr();
    Some(files().0.get(&address)?.1.clone())
}

fn file(timing: Timing) -> Arc<Code> {
    let (token, (files, limit)) = (Arc::new(Code::Object(Vec::new())), &mut *files());
    if files.len() >= *limit {
        files.retain(|_, each| each.0.strong_count() > 0);
        *limit = 2 * files.len() + 64;
    }
    files.insert(
        Arc::as_ptr(&token).addr(),
        (Arc::downgrade(&token), timing.into()),
    );
    token
}

impl Kernel {
    /// Absent if its time was not asked about.
    pub fn timing(&self) -> Option<Arc<Timing>> {
        find(&self.code)
    }

    pub(crate) fn is_built(&self) -> bool {
        self.timing().is_some_and(|timing| timing.is_built)
    }

    pub(crate) fn set_timing(&mut self, timing: Timing) {
        self.code = Some(file(timing));
    }

    pub(crate) fn edit_timing(&mut self, edit: impl FnOnce(&mut Timing)) {
        let mut timing = self.timing().as_deref().cloned().unwrap_or_default();
        edit(&mut timing);
        self.set_timing(timing);
    }
}

pub fn serialize<S: Serializer>(token: &Option<Arc<Code>>, to: S) -> Result<S::Ok, S::Error> {
    find(token).as_deref().serialize(to)
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Code>>, D::Error> {
    let timing = Timing::deserialize(from)?;
    Ok((timing.estimate.is_some() || timing.no_estimate.is_some()).then(|| file(timing)))
}
