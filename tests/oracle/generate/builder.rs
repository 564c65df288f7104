//! Writes a function's text, and knows which numbers are in scope.

use std::fmt::Display;

use fastrand::Rng;

/// Adds an instruction that has a result, and gives the result's name.
macro_rules! value {
    ($code:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $code.value(&text)
    }};
}

/// Adds an instruction that has no result.
macro_rules! effect {
    ($code:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $code.effect(&text)
    }};
}

/// An `i32` that is neither poison nor undef.
#[derive(Clone)]
pub struct Number {
    pub name: String,
    /// The number is below this, if it is an index.
    pub bound: Option<u64>,
}

/// A loop whose body is being written.
pub struct Loop {
    pub counter: String,
    header: String,
    exit: String,
    preheader: String,
    scope: usize,
}

/// A phi at the head of a loop.
pub struct Carried {
    pub name: String,
    ty: String,
    initial: String,
}

pub struct Builder {
    pub rng: Rng,
    pub numbers: Vec<Number>,
    /// The label of the block being written.
    pub block: String,
    allocas: String,
    body: String,
    names: usize,
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        // The generator's streams for neighbouring seeds start alike.
        let rng = Rng::with_seed(seed).fork();
        Builder {
            rng,
            numbers: Vec::new(),
            block: "entry".into(),
            allocas: String::new(),
            body: String::new(),
            names: 0,
        }
    }

    pub fn finish(self, header: &str) -> String {
        format!("{header} {{\nentry:\n{}{}}}\n", self.allocas, self.body)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    pub fn weighted<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        let repeated = |(weight, option): &(usize, T)| vec![option.clone(); *weight];
        self.pick(&options.iter().flat_map(repeated).collect::<Vec<_>>())
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn value(&mut self, text: &str) -> String {
        let name = self.fresh("%v");
        self.effect(&format!("{name} = {text}"));
        name
    }

    pub fn effect(&mut self, text: &str) {
        self.body += &format!("  {text}\n");
    }

    pub fn alloca(&mut self, ty: impl Display, align: u64) -> String {
        let name = self.fresh("%object");
        self.allocas += &format!("  {name} = alloca {ty}, align {align}, addrspace(5)\n");
        name
    }

    pub fn start(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.block = label.into();
    }

    /// Branches on `condition` and goes on in the true side. Returns the label of the false side.
    pub fn branch(&mut self, condition: &str) -> String {
        let [then, otherwise] = ["then", "else"].map(|prefix| self.fresh(prefix));
        effect!(self, "br i1 {condition}, label %{then}, label %{otherwise}");
        self.start(&then);
        otherwise
    }

    /// Falls through into the block `label`.
    pub fn join(&mut self, label: &str) {
        effect!(self, "br label %{label}");
        self.start(label);
    }

    /// Runs `terminator` instead of the code that follows, unless `condition` holds.
    pub fn leave_unless(&mut self, condition: &str, terminator: &str) {
        let [stay, leave] = ["stay", "leave"].map(|prefix| self.fresh(prefix));
        effect!(self, "br i1 {condition}, label %{stay}, label %{leave}");
        self.start(&leave);
        self.effect(terminator);
        self.start(&stay);
    }

    /// Gives each of `left` or each of `right`, by phis or by selects.
    pub fn choose(&mut self, condition: &str, choices: &[(&str, &str, &str)]) -> Vec<String> {
        if self.chance(50) {
            let select = |(ty, left, right): &_| {
                value!(self, "select i1 {condition}, {ty} {left}, {ty} {right}")
            };
            return choices.iter().map(select).collect();
        }
        let before = self.block.clone();
        let merge = self.branch(condition);
        let then = self.block.clone();
        self.join(&merge);
        let phi = |(ty, left, right): &_| {
            value!(self, "phi {ty} [{left}, %{then}], [{right}, %{before}]")
        };
        choices.iter().map(phi).collect()
    }

    /// Starts a loop that runs at least once and at most `trips` times.
    pub fn open_loop(&mut self, trips: u64) -> Loop {
        let opened = Loop {
            counter: self.fresh("%counter"),
            header: self.fresh("loop"),
            exit: self.fresh("exit"),
            preheader: self.block.clone(),
            scope: self.numbers.len(),
        };
        self.join(&opened.header);
        self.numbers.push(Number {
            name: opened.counter.clone(),
            bound: Some(trips),
        });
        opened
    }

    pub fn carry(&mut self, ty: impl Display, initial: &str) -> Carried {
        Carried {
            name: self.fresh("%carried"),
            ty: ty.to_string(),
            initial: initial.into(),
        }
    }

    /// The usual condition for going round again.
    pub fn until(&mut self, opened: &Loop, last: &str) -> String {
        value!(self, "icmp ult i32 {}, {last}", opened.counter)
    }

    /// Ends a loop, given the next value of each thing that it carries.
    pub fn close_loop(&mut self, opened: Loop, again: &str, carried: &[(&Carried, &str)]) {
        let Loop {
            counter,
            header,
            exit,
            preheader,
            scope,
        } = opened;
        let next = value!(self, "add nuw nsw i32 {counter}, 1");
        effect!(self, "br i1 {again}, label %{header}, label %{exit}");
        let latch = &self.block;
        let mut phis = format!("  {counter} = phi i32 [0, %{preheader}], [{next}, %{latch}]\n");
        for (Carried { name, ty, initial }, next) in carried {
            phis += &format!("  {name} = phi {ty} [{initial}, %{preheader}], [{next}, %{latch}]\n");
        }
        let label = format!("\n{header}:\n");
        self.body = self.body.replacen(&label, &format!("{label}{phis}"), 1);
        self.numbers.truncate(scope);
        self.start(&exit);
    }
}
