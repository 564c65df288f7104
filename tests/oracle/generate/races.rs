//! Kernels whose waves race for words of memory, with compare-and-swaps in every form, atomics and calls.
//!
//! Lane `n` of each wave updates record `n`. Every update is a sum, and is tried until it succeeds, so
//! the order of the waves does not show in the end. An update that is lost does.

use super::builder::Builder;

/// The words of a record. The first is contended, the second is another counter, and the rest never change.
pub const RECORD: usize = 8;
/// In words.
pub const INPUT: usize = 512;
pub const OWN: usize = 4;

const RELAXED: &str = r#"syncscope("agent") monotonic"#;

/// How a kernel reaches its records.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Global,
    Lds,
}

struct Kernel {
    code: Builder,
    seed: u64,
    /// Numbers that rest on no race.
    words: Vec<String>,
    /// The functions that it calls.
    callees: String,
}

impl Home {
    /// The type and the name of the pointer to this lane's record.
    fn record(self) -> (&'static str, &'static str) {
        match self {
            Home::Global => ("ptr addrspace(1)", "%record"),
            Home::Lds => ("ptr addrspace(3)", "%local"),
        }
    }
}

/// `@p<seed>` takes `INPUT` words to read, 64 records, and `OWN` words a thread to fill.
pub fn program(seed: u64) -> String {
    let mut code = Builder::new(seed);
    code.effect("%thread = call i32 @llvm.amdgcn.workitem.id.x()");
    code.effect("%lane = and i32 %thread, 63");
    code.effect("%row = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %thread");
    effect!(
        code,
        "%out = getelementptr inbounds [{OWN} x i32], ptr addrspace(1) %all.out, i32 %thread"
    );
    effect!(
        code,
        "%record = getelementptr inbounds [{RECORD} x i32], ptr addrspace(1) %records, i32 %lane"
    );
    effect!(
        code,
        "%local = getelementptr inbounds [{RECORD} x i32], ptr addrspace(3) @records{seed}, i32 %lane"
    );
    let mut kernel = Kernel {
        code,
        seed,
        words: vec!["%thread".into()],
        callees: String::new(),
    };
    kernel.copy_record(Home::Global, Home::Lds);
    for _ in 0..kernel.code.rng.u32(1..5) {
        kernel.statement();
    }
    kernel.write_results();
    let Kernel {
        mut code, callees, ..
    } = kernel;
    let restrict = code.pick(&["noalias readonly", ""]);
    let header = format!(
        "{callees}@records{seed} = internal addrspace(3) global [64 x [{RECORD} x i32]] undef, align 16\n\
         define amdgpu_kernel void @p{seed}(ptr addrspace(1) {restrict} %in, ptr addrspace(1) %records, \
         ptr addrspace(1) %all.out)"
    );
    code.finish(&header)
}

/// Loads the contended word and its neighbours. Gives the word, and the word plus `amount` and the neighbours.
fn read_and_add(code: &mut Builder, (ty, record): (&str, &str), amount: &str) -> [String; 2] {
    let old = value!(code, "load i32, {ty} {record}");
    let mut new = value!(code, "add i32 {old}, {amount}");
    for word in 2..RECORD {
        let at = value!(
            code,
            "getelementptr inbounds i32, {ty} {record}, i32 {word}"
        );
        let neighbour = value!(code, "load i32, {ty} {at}");
        new = value!(code, "add i32 {new}, {neighbour}");
    }
    [old, new]
}

/// Gives what the word held.
fn swap(code: &mut Builder, (ty, at): (&str, &str), old: &str, new: &str) -> String {
    let pair = value!(
        code,
        "cmpxchg {ty} {at}, i32 {old}, i32 {new} {RELAXED} monotonic"
    );
    value!(code, "extractvalue {{i32, i1}} {pair}, 0")
}

impl Kernel {
    fn word(&mut self) -> String {
        self.code.pick(&self.words)
    }

    fn barrier(&mut self) {
        self.code.effect(r#"fence syncscope("workgroup") release"#);
        self.code.effect("call void @llvm.amdgcn.s.barrier()");
        self.code.effect(r#"fence syncscope("workgroup") acquire"#);
    }

    /// Every wave writes the same.
    fn copy_record(&mut self, from: Home, to: Home) {
        let ((source_type, source), (target_type, target)) = (from.record(), to.record());
        let words = value!(
            self.code,
            "load <{RECORD} x i32>, {source_type} {source}, align 16"
        );
        effect!(
            self.code,
            "store <{RECORD} x i32> {words}, {target_type} {target}, align 16"
        );
        self.barrier();
    }

    /// Returns its name.
    fn callee(
        &mut self,
        result: &str,
        parameters: &str,
        body: impl FnOnce(&mut Builder) -> String,
    ) -> String {
        let name = format!("@p{}.{}", self.seed, self.code.fresh("callee"));
        let mut code = Builder::new(self.code.rng.u64(..));
        let value = body(&mut code);
        effect!(code, "ret {result} {value}");
        let linkage = self.code.pick(&["internal", "hidden", "weak hidden"]);
        self.callees += &code.finish(&format!(
            "define {linkage} {result} {name}({parameters}) noinline nounwind"
        ));
        name
    }

    fn statement(&mut self) {
        let home = self.code.pick(&[Home::Global, Home::Global, Home::Lds]);
        let skipped = self.code.chance(25).then(|| {
            let word = self.word();
            let bit = value!(self.code, "trunc i32 {word} to i1");
            (self.code.branch(&bit), self.words.len())
        });
        match self.code.rng.u32(..10) {
            0 => self.count(home),
            1 => self.call(),
            2 | 3 => self.work(),
            _ => self.update(home),
        }
        if let Some((label, scope)) = skipped {
            self.code.join(&label);
            self.words.truncate(scope);
        }
    }

    /// Values that are used twice, far apart, and that no wave writes.
    fn work(&mut self) {
        let mut loaded = Vec::new();
        let mut hash = self.word();
        for _ in 0..self.code.weighted(&[(9, 12), (1, 140)]) {
            let at = value!(
                self.code,
                "getelementptr inbounds i32, ptr addrspace(1) %row, i32 {}",
                2 * loaded.len()
            );
            loaded.push(value!(self.code, "load i32, ptr addrspace(1) {at}"));
        }
        for word in loaded.iter().chain(&loaded) {
            let scaled = value!(self.code, "mul i32 {hash}, 33");
            hash = value!(self.code, "xor i32 {scaled}, {word}");
        }
        self.words.push(hash);
    }

    fn count(&mut self, home: Home) {
        let ((ty, record), amount) = (home.record(), self.word());
        let at = value!(
            self.code,
            "getelementptr inbounds i32, {ty} {record}, i32 {}",
            self.code.rng.u8(..2)
        );
        value!(self.code, "atomicrmw add {ty} {at}, i32 {amount} {RELAXED}");
    }

    fn call(&mut self) {
        let callee = self.callee("i32", "i32 %x", |code| value!(code, "mul i32 %x, %x"));
        let word = self.word();
        self.words
            .push(value!(self.code, "call i32 {callee}(i32 {word})"));
    }

    fn update(&mut self, home: Home) {
        let (amount, opened) = (self.word(), self.code.open_loop(64));
        let (record, scope) = (home.record(), self.words.len());
        let [old, mut new] = match self.code.chance(15) {
            true => self.read_in_callee(record, &amount),
            false => read_and_add(&mut self.code, record, &amount),
        };
        if self.code.chance(50) {
            self.work();
            new = value!(self.code, "add i32 {new}, {}", self.words[scope]);
        }
        let seen = self.swap_somehow(home, &old, &new);
        let again = value!(self.code, "icmp ne i32 {seen}, {old}");
        self.code.close_loop(opened, &again, &[]);
        self.words.truncate(scope);
    }

    fn read_in_callee(&mut self, (ty, record): (&str, &str), amount: &str) -> [String; 2] {
        let callee = self.callee("<2 x i32>", &format!("{ty} %at, i32 %amount"), |code| {
            let [old, new] = read_and_add(code, (ty, "%at"), "%amount");
            let half = value!(code, "insertelement <2 x i32> poison, i32 {new}, i32 1");
            value!(code, "insertelement <2 x i32> {half}, i32 {old}, i32 0")
        });
        let both = value!(
            self.code,
            "call <2 x i32> {callee}({ty} {record}, i32 {amount})"
        );
        [0, 1].map(|lane| value!(self.code, "extractelement <2 x i32> {both}, i32 {lane}"))
    }

    fn swap_somehow(&mut self, home: Home, old: &str, new: &str) -> String {
        let (ty, record) = home.record();
        match self.code.rng.u32(..if home == Home::Lds { 4 } else { 7 }) {
            0 => swap(&mut self.code, (ty, record), old, new),
            1 => {
                let flat = value!(self.code, "addrspacecast {ty} {record} to ptr");
                let callee = self.callee("i32", "ptr %at, i32 %old, i32 %new", |code| {
                    swap(code, ("ptr", "%at"), "%old", "%new")
                });
                value!(
                    self.code,
                    "call i32 {callee}(ptr {flat}, i32 {old}, i32 {new})"
                )
            }
            2 | 3 => {
                let expected = self.code.alloca("i32", 4);
                effect!(self.code, "store i32 {old}, ptr addrspace(5) {expected}");
                let parameters = format!("{ty} %at, ptr addrspace(5) %expected, i32 %new");
                let callee = self.callee("i32", &parameters, |code| {
                    let old = value!(code, "load i32, ptr addrspace(5) %expected");
                    swap(code, (ty, "%at"), &old, "%new")
                });
                value!(
                    self.code,
                    "call i32 {callee}({ty} {record}, ptr addrspace(5) {expected}, i32 {new})"
                )
            }
            4 => {
                let half = value!(
                    self.code,
                    "insertelement <2 x i32> poison, i32 {new}, i32 0"
                );
                let both = value!(
                    self.code,
                    "insertelement <2 x i32> {half}, i32 {old}, i32 1"
                );
                let text = r#""global_atomic_cmpswap $0, $1, $2, off sc0\0As_waitcnt vmcnt(0)", "=&v,v,v,~{memory}""#;
                value!(
                    self.code,
                    "call i32 asm sideeffect {text}({ty} {record}, <2 x i32> {both})"
                )
            }
            form => self.swap_in_buffer(form == 5, old, new),
        }
    }

    fn swap_in_buffer(&mut self, by_intrinsic: bool, old: &str, new: &str) -> String {
        let code = &mut self.code;
        let address = value!(code, "ptrtoint ptr addrspace(1) %records to i64");
        let wide = value!(code, "zext i64 {address} to i128");
        // 4,096 bytes of plain dwords.
        let bits = value!(code, "or i128 {wide}, {}", 4096u128 << 64 | 0x27000 << 96);
        let buffer = value!(code, "inttoptr i128 {bits} to ptr addrspace(8)");
        let offset = value!(code, "mul i32 %lane, {}", 4 * RECORD);
        if by_intrinsic {
            return value!(
                code,
                "call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 {new}, i32 {old}, \
                 ptr addrspace(8) {buffer}, i32 {offset}, i32 0, i32 0)"
            );
        }
        let fat = value!(
            code,
            "addrspacecast ptr addrspace(8) {buffer} to ptr addrspace(7)"
        );
        let at = value!(
            code,
            "getelementptr i8, ptr addrspace(7) {fat}, i32 {offset}"
        );
        swap(code, ("ptr addrspace(7)", &at), old, new)
    }

    fn write_results(&mut self) {
        self.barrier();
        let counters = value!(
            self.code,
            "load <2 x i32>, ptr addrspace(3) %local, align 8"
        );
        effect!(
            self.code,
            "store <2 x i32> {counters}, ptr addrspace(1) %out, align 4"
        );
        for number in 2..OWN {
            let at = value!(
                self.code,
                "getelementptr inbounds i32, ptr addrspace(1) %out, i32 {number}"
            );
            let word = self.word();
            effect!(self.code, "store i32 {word}, ptr addrspace(1) {at}");
        }
        self.code.effect("ret void");
    }
}
