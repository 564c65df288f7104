//! Makes the copies and calls that a plan names. It cannot refuse.

use super::plan::Site;
use super::trace::derived;
use super::window::{Variant, WORD, Window};
use crate::llvm::{Builder, Function, Module, Signature, Value};
use crate::order::Order;
use crate::target::FLAT;

/// The offsets of a window's inputs or outputs.
type Direction = fn(&Window) -> &[i128];
const INPUTS: Direction = |window| &window.inputs;
const OUTPUTS: Direction = |window| &window.outputs;

/// One word of an object in memory. The last one of an object may be short.
struct Word {
    object: Value,
    offset: i128,
    bytes: i128,
}

/// The words that go in one direction, in the order of the signature, given where each window lies.
fn words(variant: &Variant, places: &[(Value, i128)], direction: Direction) -> Vec<Word> {
    let mut words = Vec::new();
    for (window, &(object, start)) in variant.windows.iter().zip(places) {
        words.extend(direction(window).iter().map(|&at| Word {
            object,
            offset: start + at,
            bytes: WORD.min(window.bytes - at),
        }));
    }
    words
}

impl Word {
    fn address(&self, build: &Builder) -> (Value, u32) {
        let address = build.offset(self.object, build.i32(self.offset as i64), true);
        (address, self.object.alignment().min(WORD as u32))
    }

    /// Each byte is frozen on its own, since one that is poison would spoil a whole integer.
    fn load(&self, build: &Builder) -> Value {
        let ((address, align), function) = (self.address(build), build.function);
        let bytes = build.load(
            function.integer(8).vector(self.bytes as u32),
            address,
            align,
        );
        let whole = function.integer(8 * self.bytes as u32);
        build.resize(
            build.reinterpret(build.freeze(bytes), whole),
            function.i32(),
        )
    }

    fn store(&self, build: &Builder, value: Value) {
        let (address, align) = self.address(build);
        let whole = build.function.integer(8 * self.bytes as u32);
        build.store(build.resize(value, whole), address, align);
    }
}

fn signature(variant: &Variant) -> Signature {
    let windows = || variant.windows.iter();
    let moves = |&at: &u32| windows().flat_map(|it| &it.parameters).any(|it| it.0 == at);
    let parameters = variant.callee.parameters().expect("a body").len() as u32;
    Signature {
        kept: (0..parameters).filter(|at| !moves(at)).collect(),
        added_parameters: windows().map(|window| window.inputs.len()).sum(),
        added_results: windows().map(|window| window.outputs.len()).sum(),
    }
}

/// Copies the callee for the site's variant. Returns the copy, and its object for each window.
pub fn copy(module: &Module, site: &Site) -> (Value, Vec<Value>) {
    let (variant, signature) = (&site.variant, signature(&site.variant));
    let (copy, stand_ins) = module.copy(&module.function(variant.callee), &signature);
    let top = copy.entry().first();
    let build = Builder::before(&copy, top);
    let allocate = |(window, (original, _)): (&Window, &(Value, i128))| {
        let object = build.alloca(copy.integer(8).array_of(window.bytes as u32));
        object.align_alloca(window.align);
        object.rename(&super::name_of(*original));
        object
    };
    let objects: Vec<_> = variant
        .windows
        .iter()
        .zip(&site.places)
        .map(allocate)
        .collect();
    let places: Vec<_> = objects.iter().map(|&object| (object, 0)).collect();

    let parameters = copy.value().parameters().expect("a body");
    let arguments = &parameters[signature.kept.len()..];
    for (word, &argument) in words(variant, &places, INPUTS).iter().zip(arguments) {
        word.store(&build, argument);
    }
    for (window, &object) in variant.windows.iter().zip(&objects) {
        for &(position, offset) in &window.parameters {
            let stand_in = stand_ins[position as usize].expect("the parameter is gone");
            let pointer = build.offset(object, build.i32(offset as i64), true);
            stand_in.replace_with(pointer.in_space_of(stand_in.ty(), &copy, top));
            if stand_in.ty().address_space() == Some(FLAT) {
                allow_flat_cast(&copy);
            }
        }
    }
    stand_ins
        .into_iter()
        .flatten()
        .for_each(|it| module.retire(it));

    let outputs = words(variant, &places, OUTPUTS);
    for exit in copy
        .value()
        .returns()
        .into_iter()
        .filter(|_| !outputs.is_empty())
    {
        let build = Builder::before(&copy, exit);
        let fields = outputs.iter().map(|word| word.load(&build));
        let result = (fields
            .chain(exit.operands().map(|old| build.freeze(old)))
            .zip(0..))
        .fold(copy.result_type().poison(), |result, (value, field)| {
            build.with_field(result, field, value)
        });
        module.return_instead(&copy, exit, result);
    }
    let order = Order::new(copy.instructions().collect());
    let users = objects.iter().flat_map(|&object| derived(&order, object).1);
    users.for_each(Value::make_local);
    (copy.value(), objects)
}

/// Before gfx9, a cast from private to flat reads its aperture through one of these pointers.
fn allow_flat_cast(function: &Function) {
    let processor = function.attribute("target-cpu").unwrap_or_default();
    if !["gfx9", "gfx1"].iter().any(|it| processor.starts_with(it)) {
        function.remove_attribute("amdgpu-no-queue-ptr");
        function.remove_attribute("amdgpu-no-implicitarg-ptr");
    }
}

/// Replaces the site's call with one of `copy`, between loads and stores of the words that travel.
pub fn redirect(module: &Module, caller: &Function, site: &Site, copy: Value) {
    let (old, variant) = (site.call, &site.variant);
    let build = Builder::before(caller, old);
    let inputs = words(variant, &site.places, INPUTS);
    let arguments: Vec<_> = inputs.iter().map(|word| word.load(&build)).collect();
    let new = module.call_copy(old, copy, &signature(variant).kept, &arguments);
    let outputs = words(variant, &site.places, OUTPUTS);
    for (word, field) in outputs.iter().zip(0..) {
        word.store(&build, build.field(new, field));
    }
    if !old.ty().is_void() {
        old.replace_with(match outputs.len() {
            0 => new,
            last => build.field(new, last as u32),
        });
    }
    module.retire(old);
}
