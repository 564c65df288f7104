//! The dry run, which skips most turns of a loop, against a full run of the same machine code.

use std::collections::BTreeMap;
use std::fmt::Write;

use estimate::launch::Number;
use estimate::{Code, Given, Launch};
use fastrand::Rng;
use isa::access::Unit;
use wave::dry::{Event, Start};
use wave::{Space, lanes};

use super::gpu::{self, Assembly, LANES, Passed};
use crate::tools::Tools;
use crate::totals::with_kernel;

/// Two loops, one in the other, whose bounds and branches depend on lanes, counters and an argument.
fn program(rng: &mut Rng) -> String {
    let mut text = String::from(
        "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k(ptr addrspace(1) %in, i32 %n) {\nentry:\n\
         %lane = call i32 @llvm.amdgcn.workitem.id.x()\n",
    );
    let bound = rng
        .choice([
            "add i32 %n, 0",
            "add i32 %lane, 70",
            "add i32 %i, 40",
            "add i32 %n, %lane",
            "add i32 0, 3",
        ])
        .unwrap();
    let conditions = [
        "icmp ult i32 %lane, 20",
        "icmp ult i32 %j, 25",
        "icmp eq i32 %odd, 0",
        "icmp eq i32 %third, 0",
    ];
    // The rows of a triangle have no one period.
    let condition = conditions[rng.usize(..if bound.contains("%i") { 2 } else { 4 })];
    let (rows, step, [by_lane, by_row, by_turn]) = (
        rng.u32(1..30),
        rng.u32(1..3),
        [9, 50, 70].map(|most| rng.u32(..most)),
    );
    let test = if step == 1 && rng.bool() { "ne" } else { "slt" };
    let step = if bound.contains("%i") { 1 } else { step };
    let _ = write!(
        text,
        "br label %outer\nouter:\n%i = phi i32 [0, %entry], [%i.next, %done]\n%bound = {bound}\nbr label %inner\n\
         inner:\n%j = phi i32 [0, %outer], [%j.next, %next]\n%odd = and i32 %j, 1\n%third = urem i32 %j, 3\n\
         %wanted = {condition}\nbr i1 %wanted, label %body, label %next\n\
         body:\n%a = mul i32 %lane, {by_lane}\n%b = mul i32 %i, {by_row}\n%c = mul i32 %j, {by_turn}\n%ab = add i32 %a, %b\n%abc = add i32 %ab, %c\n\
         %at = getelementptr i32, ptr addrspace(1) %in, i32 %abc\n%value = load volatile i32, ptr addrspace(1) %at\nbr label %next\n\
         next:\n%j.next = add i32 %j, {step}\n%more = icmp {test} i32 %j.next, %bound\nbr i1 %more, label %inner, label %done\n\
         done:\n%i.next = add i32 %i, 1\n%again = icmp ne i32 %i.next, {rows}\nbr i1 %again, label %outer, label %exit\nexit:\nret void\n}}\n"
    );
    text
}

/// The events of one wave of `k`.
fn dry_run(text: &str, turns: u32) -> Vec<Event> {
    let launch = Launch {
        block: "64".parse().ok(),
        arguments: vec![("1".into(), Number::Whole(turns.into()))],
        ..Launch::default()
    };
    let run = |code: &Code, _: &Given, start: Start| {
        code.follow(&start, [([0; 3], 0)]).unwrap().waves.remove(0)
    };
    with_kernel(text, "k", launch, run)
}

#[test]
fn counts_and_addresses_equal_those_of_a_full_run() {
    let (mut run, mut counted) = (0, 0.0);
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed).fork();
        let (text, turns) = (program(&mut rng), rng.u32(100..600));
        let text = Tools {
            target: "gfx942",
            plugin: None,
        }
        .assembly(&[], &text)
        .unwrap()
        .text;

        let (mut counts, mut reached) = (BTreeMap::<usize, f64>::new(), Vec::new());
        let arguments = |lane| {
            vec![
                Passed::Shared(vec![0; if lane == 0 { 1 << 18 } else { 0 }]),
                Passed::Number(turns),
            ]
        };
        let mut watcher = |site, reach: Option<&wave::Reach>| {
            *counts.entry(site).or_default() += 1.0;
            let addresses = reach
                .map(|reach| Vec::from_iter(lanes(reach.lanes).map(|lane| reach.places[lane].1)));
            reached.extend(addresses.and_then(|all| Some((site, *all.first()?, *all.last()?))));
        };
        gpu::watch(
            &Assembly::new(&text).unwrap(),
            "k",
            &Vec::from_iter((0..LANES).map(arguments)),
            &mut watcher,
        )
        .unwrap();

        let (events, mut weights) = (dry_run(&text, turns), BTreeMap::<usize, f64>::new());
        events
            .iter()
            .for_each(|event| *weights.entry(event.site).or_default() += event.weight);
        assert_eq!(weights, counts, "seed {seed}");

        // The two runs put the buffer in different places.
        let touches = events
            .iter()
            .filter(|event| event.lanes > 0)
            .filter_map(|event| Some((event.site, event.touch.as_ref()?)));
        let dry = Vec::from_iter(
            touches.filter(|each| each.1.space == Space::Global && each.1.unit != Unit::Scalar),
        );
        let mut full = reached
            .iter()
            .filter(|each| dry.iter().any(|own| own.0 == each.0))
            .peekable();
        let shift = full.peek().unwrap().1.wrapping_sub(dry[0].1.first);
        for (site, touch) in &dry {
            let own = (
                *site,
                touch.first.wrapping_add(shift),
                touch.last.wrapping_add(shift),
            );
            assert!(full.any(|each| *each == own), "seed {seed}: {own:x?}");
        }
        (run, counted) = (run + events.len(), counted + counts.values().sum::<f64>());
    }
    assert!(
        4.0 * (run as f64) < counted,
        "little was skipped: {run} of {counted}"
    );
}
