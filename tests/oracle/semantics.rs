//! The interpreter sees what native execution hides, and no more than the LangRef says.

use anyhow::Result;

use crate::ir::Module;
use crate::machine::{self, Argument, Input, Outcome};

/// `%p` points 8 bytes into a buffer of 16, and `%one` is 1.
fn run(body: &str) -> Result<Outcome> {
    let text = format!("define i32 @f(ptr %p, i32 %one) {{\nentry:\n{body}\n}}\n");
    let module = Module::new(&text);
    let buffer = Argument::Buffer {
        bytes: 16,
        offset: 8,
    };
    let arguments = vec![buffer, Argument::Number(1)];
    let input = Input {
        arguments,
        work_item: 0,
        seed: 1,
    };
    machine::run(&module, &module.function("@f")?, &input)
}

/// Why `body` is not the same as `ret i32 1`.
fn objection(body: &str) -> Option<String> {
    let expected = run("ret i32 1").unwrap();
    let verdict = run(body).and_then(|outcome| outcome.refines(&expected));
    verdict.err().map(|error| error.root_cause().to_string())
}

fn low_byte_beside(neighbour: &str, freeze: &str) -> Option<String> {
    objection(&format!(
        "%pair = insertelement <4 x i8> <i8 1, i8 {neighbour}, i8 0, i8 0>, i8 0, i32 3
         %safe = {freeze}
         %word = bitcast <4 x i8> %safe to i32
         %low = and i32 %word, 255
         ret i32 %low"
    ))
}

#[test]
fn poison_spreads_through_a_word_unless_frozen() {
    let unfrozen = "bitcast <4 x i8> %pair to <4 x i8>";
    assert_eq!(
        low_byte_beside("poison", unfrozen).unwrap(),
        "byte 0 is poison, not 0x01"
    );
    assert_eq!(low_byte_beside("poison", "freeze <4 x i8> %pair"), None);
    assert_eq!(low_byte_beside("undef", unfrozen), None);
}

#[test]
fn uninitialised_memory_is_undef() {
    let body = "%a = alloca i32, align 4, addrspace(5)
        store i8 1, ptr addrspace(5) %a, align 4
        %x = load i32, ptr addrspace(5) %a, align 4
        ret i32 %x";
    assert_eq!(objection(body).unwrap(), "byte 1 is undef, not 0x00");
}

#[test]
fn inbounds_follows_the_langref() {
    let poison = Some("an access through a poison pointer".to_owned());
    for (start, gep, expected) in [
        (0, "inbounds i32, ptr %base, i64 1", None),
        (8, "inbounds i32, ptr %base, i64 -1", None),
        (12, "i32, ptr %base, i64 -2", None),
        (12, "inbounds i32, ptr %base, i64 -2", poison.clone()),
        (0, "[4 x i32], ptr %base, i64 1, i64 -4", None),
        (
            0,
            "inbounds [4 x i32], ptr %base, i64 1, i64 -4",
            poison.clone(),
        ),
        (0, "i32, ptr %base, i64 4611686018427387904", None),
        (
            0,
            "inbounds i32, ptr %base, i64 4611686018427387904",
            poison.clone(),
        ),
        (0, "inbounds i32, ptr %base, i1 true", None),
        (0, "nuw i32, ptr %base, i64 -1", poison.clone()),
    ] {
        let body = format!(
            "%base = getelementptr i8, ptr %p, i64 {start}
             %at = getelementptr {gep}
             %x = load i32, ptr %at, align 4
             ret i32 %one"
        );
        assert_eq!(objection(&body), expected, "{gep} from {start}");
    }
}
