//! Defines `mma.sync` by cooperative matrices.
//!
//! Vulkan does not say which elements of a matrix a lane holds. So a shader starts with a product whose
//! answer is known, and uses cooperative matrices only if that comes out right.

use std::collections::HashMap;

use warpsmith_image::abi::code;
use warpsmith_image::spirv::Extra;
use warpsmith_llvm::{Builder, Opcode, Predicate, Value};

use super::intrinsics::{ballot, invocation};
use super::operation::Operation;

/// The trial's factors are `BASE + ROW * row + k` and `BASE + DEPTH * k + col`, and its sums start at
/// `16 * row + col`. All are exact in `bf16`. Both factors rise with `k`, so any other pairing sums to less.
const BASE: u64 = 128;
const ROW: u64 = 7;
const DEPTH: u64 = 8;

fn extra(format: u32) -> Extra {
    if format == code::F16 { Extra::Matrices } else { Extra::Bf16Matrices }
}

/// The result of the trial for each format, in one function.
#[derive(Default)]
pub struct Trials(HashMap<u32, Value>);

impl Trials {
    pub fn has_matrices(&mut self, builder: &Builder, format: u32) -> Value {
        // Each subgroup is whole at the start.
        let start = builder.block().function().entry().start();
        let passed =
            *self.0.entry(format).or_insert_with(|| trial(&Builder::before(start), format));
        builder.and(passed, all_lanes(builder, passed.ty().constant(1)))
    }
}

pub fn product(builder: &Builder, format: u32, call: Value) -> Value {
    let (word, float) = (call.context().int(32), call.context().float(32));
    let lanes = |index, ty: warpsmith_llvm::Type, count| {
        let all = builder.cast(Opcode::BitCast, call.operand(index), ty.vector(count));
        (0..count.into()).map(move |lane| builder.lane(all, lane))
    };
    let words = lanes(1, float, 4).chain(lanes(2, word, 4)).chain(lanes(3, word, 2));
    builder.cast(Opcode::BitCast, multiply(builder, format, &Vec::from_iter(words)), call.ty())
}

fn multiply(builder: &Builder, format: u32, words: &[Value]) -> Value {
    Operation::MatrixProduct(extra(format)).call(builder, words[0].ty().vector(4), words)
}

fn all_lanes(builder: &Builder, predicate: Value) -> Value {
    let lanes = ballot(builder, predicate);
    builder.compare(Predicate::Eq, lanes, lanes.ty().constant(u32::MAX.into()))
}

fn trial(builder: &Builder, format: u32) -> Value {
    let (word, float) = (builder.context().int(32), builder.context().float(32));
    let plus = |value, number| builder.add(value, word.constant(number));
    let times = |value, number| builder.mul(value, word.constant(number));
    let to_float = |value| builder.cast(Opcode::UIToFP, value, float);
    let lane = invocation(builder);
    let line = builder.lshr(lane, word.constant(2));
    let within = times(builder.and(lane, word.constant(3)), 2);

    // The bits of `BASE`, and what 1 adds to them.
    let (base, one) = if format == code::F16 { (0x5800_u64, 8_u64) } else { (0x4300, 1) };
    let pair = |first, step: u64| {
        plus(times(first, one * 0x1_0001), base * 0x1_0001 + ((step * one) << 16))
    };
    let a = [0, 1, 2, 3].map(|index| {
        let (row, k) = (plus(line, index % 2 * 8), plus(within, index / 2 * 8));
        pair(builder.add(times(row, ROW), k), 1)
    });
    let b = [0, 8].map(|down| pair(builder.add(times(plus(within, down), DEPTH), line), DEPTH));
    let places = [0, 1, 2, 3].map(|index| (plus(line, index / 2 * 8), plus(within, index % 2)));
    let starts = places.map(|(row, col)| builder.add(times(row, 16), col));
    let sums = multiply(builder, format, &[&starts.map(to_float)[..], &a, &b].concat());

    let (sum_of_k, sum_of_squares) = ((0..16).sum::<u64>(), (0..16).map(|k| k * k).sum::<u64>());
    let mut agrees = builder.context().int(1).constant(1);
    for (index, (row, col)) in places.into_iter().enumerate() {
        let (left, right) = (plus(times(row, ROW), BASE), plus(col, BASE));
        let mixed = times(builder.add(times(left, DEPTH), right), sum_of_k);
        let product = builder.add(times(builder.mul(left, right), 16), mixed);
        let wanted = to_float(plus(builder.add(product, starts[index]), DEPTH * sum_of_squares));
        let [found, wanted] = [builder.lane(sums, index as u64), wanted]
            .map(|value| builder.cast(Opcode::BitCast, value, word));
        agrees = builder.and(agrees, builder.compare(Predicate::Eq, found, wanted));
    }
    let has = Operation::Has(extra(format)).call(builder, agrees.ty(), &[]);
    // The driver folds the first, and with it the whole trial, if it has no such matrices.
    builder.and(has, all_lanes(builder, agrees))
}
