//! Calls of the module's own functions.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::Machine;
use crate::ir::{PRIVATE, Value};

/// Generated programs do not recurse.
const DEPTH_LIMIT: usize = 32;

impl<'a> Machine<'a> {
    /// Gives the callee's result, or nothing if the program ended inside it.
    pub(super) fn run_callee(
        &mut self,
        name: &'a str,
        mut arguments: Vec<Value>,
    ) -> Result<Option<Value>> {
        ensure!(self.depth < DEPTH_LIMIT, "the calls do not end");
        if !self.callees.contains_key(name) {
            (self.callees).insert(name, Rc::new(self.module.function(name)?));
        }
        let callee = self.callees[name].clone();
        arguments.resize(callee.slots, Value::new());
        let callers_slots = std::mem::replace(&mut self.slots, arguments);
        let older_objects = self.memory.objects.len();
        self.depth += 1;
        let result = self.execute(&callee).with_context(|| format!("in {name}"));
        self.depth -= 1;
        self.slots = callers_slots;
        for object in &mut self.memory.objects[older_objects..] {
            object.alive &= object.space != PRIVATE;
        }
        result
    }
}
