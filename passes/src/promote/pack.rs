//! Values as the words that they would fill in memory, and back. The target is little-endian.

use crate::llvm::{Builder, Function, Shape, Type, Value};

/// The offset and type of each part of a struct or array. Absent for a scalar or vector.
pub fn fields(function: &Function, ty: Type) -> Option<Vec<(i64, Type)>> {
    match ty.shape() {
        Shape::Struct(fields) => Some(
            (fields.into_iter().enumerate())
                .map(|(position, field)| (function.field_offset(ty, position), field))
                .collect(),
        ),
        Shape::Array { element, length } => {
            let stride = function.allocation_size(element).unwrap_or(0);
            let length = if stride == 0 { 0 } else { length as i64 };
            Some((0..length).map(|nth| (nth * stride, element)).collect())
        }
        _ => None,
    }
}

/// A scalar or vector as words. The rest of the last word is zero.
pub fn to_words(build: &Builder, mut value: Value, word: Type) -> Vec<Value> {
    let function = build.function;
    let (bits, word_bits) = (function.bits(value.ty()) as u32, function.bits(word) as u32);
    let count = bits.div_ceil(word_bits);
    if bits % word_bits != 0 {
        let integer = build.reinterpret(value, function.integer(bits));
        value = build.resize(integer, function.integer(count * word_bits));
    }
    if count == 1 {
        return vec![build.reinterpret(value, word)];
    }
    let vector = build.reinterpret(value, word.vector(count));
    (0..count).map(|lane| build.lane(vector, lane)).collect()
}

/// The scalar or vector that starts these words.
pub fn from_words(build: &Builder, words: &[Value], ty: Type) -> Value {
    let function = build.function;
    let mut value = if let [word] = words {
        *word
    } else {
        build.gather(words)
    };
    let (available, bits) = (function.bits(value.ty()) as u32, function.bits(ty) as u32);
    if available != bits {
        let integer = build.reinterpret(value, function.integer(available));
        value = build.resize(integer, function.integer(bits));
    }
    build.reinterpret(value, ty)
}
