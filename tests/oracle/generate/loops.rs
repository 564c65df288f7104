//! HIP kernels with nested loops and guards, whose work differs from group to group.

use fastrand::Rng;

const PRELUDE: &str = r#"#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())
#define ROW int(__builtin_amdgcn_workgroup_id_y())
#define ID (GROUP * int(__builtin_amdgcn_workgroup_size_x()) + THREAD)
#define ROLLED _Pragma("nounroll")
extern "C" __attribute__((global)) void k(const int *a, const int *b, const int *c, int *out, int n, int m, int *sums) {
int sum = 0;
"#;

struct Writer {
    rng: Rng,
    text: String,
}

/// `k` takes four buffers, a count of turns, a count of threads and a buffer for its sums.
pub fn program(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: PRELUDE.into(),
    };
    if writer.rng.u8(..3) == 0 {
        let guard = writer.guard_by_place();
        writer.text += &format!("if (!({guard})) return;\n");
    }
    for _ in 0..writer.rng.u8(1..=2) {
        writer.add_loop(0);
    }
    writer.text + "sums[ID] = sum;\n}\n"
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn modulus(&mut self) -> u32 {
        self.pick(&[2, 3, 4, 5, 7, 8, 16, 24, 50, 64, 100])
    }

    fn add_loop(&mut self, depth: usize) {
        let (i, outer) = (format!("i{depth}"), format!("i{}", depth.saturating_sub(1)));
        let (modulus, few) = (self.modulus(), self.rng.u32(2..40));
        let mut heads = vec![
            format!("int {i} = 0; {i} < n; {i}++"),
            format!("int {i} = 0; {i} < {few}; {i}++"),
            format!("int {i} = n; {i} > 0; {i} -= {modulus}"),
            format!("int {i} = THREAD; {i} < 8 * n; {i} += 128"),
            format!("int {i} = ID; {i} < 20 * n; {i} += __builtin_amdgcn_grid_size_x()"),
            format!("int {i} = 0; {i} * {i} < 50 * n; {i}++"),
            format!("int {i} = 1; {i} < n; {i} *= 2"),
            format!("int {i} = 0; {i} <= GROUP; {i}++"),
            format!("int {i} = 0; {i} <= GROUP % {modulus} * {few}; {i}++"),
            format!("int {i} = 0; {i} < (ROW + 1) * {few}; {i}++"),
            format!("int {i} = 0; {i} < THREAD + {few}; {i}++"),
        ];
        heads.extend((depth > 0).then(|| format!("int {i} = 0; {i} <= {outer} / 4; {i}++")));
        heads.extend(
            (depth > 0).then(|| format!("int {i} = {outer}; {i} < {outer} + {few}; {i}++")),
        );
        let (head, pragma) = (self.pick(&heads), self.pick(&["ROLLED ", "ROLLED ", ""]));
        self.text += &format!("{pragma}for ({head}) {{\n");
        self.add_access(&i);
        match self.rng.u8(..8) {
            0..=3 => {
                let guard = if self.rng.u8(..3) == 0 {
                    self.guard_by_place()
                } else {
                    self.guard_by_turn(&i)
                };
                self.text += &format!("if ({guard}) {{\n");
                self.add_body(depth, &i);
                self.text += "}\n";
            }
            4 => self.text += &format!("if ({i} * 3 == n + GROUP) break;\n"),
            5 | 6 => self.add_body(depth, &i),
            _ => {}
        }
        self.text += "}\n";
    }

    fn add_body(&mut self, depth: usize, i: &str) {
        match depth < 2 && self.rng.usize(..2 + 2 * depth) == 0 {
            true => self.add_loop(depth + 1),
            false => self.add_access(i),
        }
    }

    fn guard_by_place(&mut self) -> String {
        let (modulus, few) = (self.modulus(), self.rng.u32(1..60));
        self.pick(&[
            "ID < m".into(),
            "ID < m".into(),
            "ROW != 1".into(),
            format!("THREAD < {few}"),
            format!("GROUP < {few}"),
            format!("GROUP == {few}"),
            format!("GROUP % {modulus} == {}", few % modulus),
            format!("GROUP / {modulus} % 2 == 0"),
        ])
    }

    fn guard_by_turn(&mut self, i: &str) -> String {
        let (modulus, few) = (self.modulus(), self.rng.u32(1..60));
        self.pick(&[
            format!("{i} % {modulus} == {}", few % modulus),
            format!("{i} % {modulus} < {}", modulus / 2),
            format!("{i} >> {} & 1", few % 8),
            format!("{i} >= n / 10 * 9"),
            format!("{i} == {few}"),
            format!("{i} * {i} < 100 * n"),
            format!("({i} + THREAD) % {modulus} == 0"),
        ])
    }

    fn add_access(&mut self, i: &str) {
        let (modulus, pitch) = (self.modulus(), self.pick(&[128, 200, 4096]));
        let index = self.pick(&[
            format!("{i} * {pitch} + THREAD"),
            format!("{i} * {pitch} + ID"),
            format!("{i} + THREAD"),
            format!("THREAD * 65536 + {i}"),
            format!("{i} % {modulus} * 128 + THREAD"),
            format!("{i} / {modulus} * 128 + THREAD"),
        ]);
        let buffer = self.pick(&["a", "b", "c", "out"]);
        self.text += &match buffer {
            "out" => format!("out[{index}] = sum;\n"),
            buffer => format!("sum = sum * 3 + {buffer}[{index}];\n"),
        };
    }
}
