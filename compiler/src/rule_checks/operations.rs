//! Checks each operation on intervals, for all bounds of four bits: full and empty, valid or not.

use std::ops::RangeInclusive;

use interpreter::{Ending, Program, Run};
use warpsmith_llvm::{Builder, Context};

use super::Checked;
use crate::neutral::bounds::emitter::Emitter;
use crate::neutral::bounds::interval::{Interval, Operation};
use crate::rules::Widths;

const WIDTHS: Widths = Widths { word: 4, narrow: 2 };
const WORDS: RangeInclusive<i32> = -8..=7;

/// What plain arithmetic gives.
#[derive(Clone, Copy, PartialEq)]
enum Plain {
    /// The result is not computed for these operands.
    Nothing,
    /// It can be anything from the first to the second.
    Range(i32, i32),
    /// The result's needs must not hold.
    Refused,
}

/// An operand that is `None` is never computed.
fn plain(operation: Operation, n: Option<i32>, m: Option<i32>, m_limits: (i32, i32)) -> Plain {
    use Operation::*;
    let exactly = |value| Plain::Range(value, value);
    let (n, m) = match (operation, n, m) {
        // The union of two integers holds all between them.
        (Union, Some(n), Some(m)) => return Plain::Range(n.min(m), n.max(m)),
        (Union, Some(n), None) | (Union, None, Some(n)) | (Settled, Some(n), _) => {
            return exactly(n);
        }
        (_, Some(n), Some(m)) => (n, m),
        _ => return Plain::Nothing,
    };
    let given = |holds: bool, value| if holds { exactly(value) } else { Plain::Refused };
    let only_if = |holds: bool, result| if holds { result } else { Plain::Nothing };
    let unsigned_m = m.rem_euclid(1 << WIDTHS.word);
    match operation {
        Sum => exactly(n + m),
        Difference => exactly(n - m),
        Product => exactly(n * m),
        Quotient => given(n >= 0 && m > 0, n / m.max(1)),
        Shifted => given(m >= 0, n >> m.max(0)),
        Maximum => exactly(n.max(m)),
        Minimum => exactly(n.min(m)),
        Union | Settled => unreachable!("they are above"),
        Between => only_if(n <= m, Plain::Range(n, m)),
        AtMost => only_if(n <= m, exactly(n)),
        AtLeast => only_if(n >= m, exactly(n)),
        Except => only_if(n != m, exactly(n)),
        UpToBoth => only_if(n >= 0 && m >= 0, Plain::Range(0, n.min(m))),
        UnsignedAtMost => only_if(0 <= n && n <= m, exactly(n)),
        UnsignedMinimum => only_if(n >= 0, given(m >= 0, n.min(m))),
        Within => given(m_limits.0 <= n && n <= m_limits.1, n),
        Less => given(n < m, n),
        LessOrEqual => given(n <= m, n),
        UnsignedLess => given(0 <= n && n < unsigned_m, n),
        UnsignedLessOrEqual => given(0 <= n && n <= unsigned_m, n),
        Unequal => given(n != m, n),
        Multiple => given(n.checked_rem(m) == Some(0), n),
    }
}

/// What is known of an operand when the code is emitted.
#[derive(Clone, Copy, Debug)]
struct Shape {
    limits: (i32, i32),
    is_point: bool,
    may_be_empty: bool,
}

/// What an operand turns out to be when the code runs.
#[derive(Clone, Copy, Debug)]
struct Case {
    bounds: [i32; 2],
    /// Whether its needs hold.
    is_valid: bool,
    /// The least and greatest of its values, if it is ever computed.
    values: Option<(i32, i32)>,
}

impl Shape {
    fn all() -> Vec<Self> {
        let shape = |limits, is_point, may_be_empty| Self { limits, is_point, may_be_empty };
        let mut all = Vec::from([-8, -1, 0, 1, 2, 3].map(|c| shape((c, c), true, false)));
        for limits in [(-8, 7), (0, 7), (-2, 1), (1, 3)] {
            all.extend([shape(limits, true, false), shape(limits, false, limits.0 != -2)]);
        }
        all.extend([shape((-8, -2), false, false), shape((0, 3), false, false)]);
        all
    }

    fn cases(self) -> Vec<Case> {
        let mut cases = Vec::new();
        let is_constant = self.limits.0 == self.limits.1;
        for (low, high) in WORDS.flat_map(|low| WORDS.map(move |high| (low, high))) {
            let mut add =
                |is_valid, values| cases.push(Case { bounds: [low, high], is_valid, values });
            if self.is_point && low != high {
                continue;
            }
            if self.limits.0 <= low && low <= high && high <= self.limits.1 {
                add(true, Some((low, high)));
            }
            if self.may_be_empty {
                add(true, None);
            }
            if !is_constant && [low, high].iter().all(|bound| [-8, 0, 7].contains(bound)) {
                add(false, Some((*WORDS.start(), *WORDS.end())));
            }
        }
        cases
    }
}

impl Case {
    fn members(self) -> impl Iterator<Item = Option<i32>> + Clone {
        let (low, high) = self.values.unwrap_or((0, 0));
        (low..=high).map(move |n| self.values.map(|_| n))
    }
}

impl Checked for Operation {
    fn check(self) {
        let (context, shapes) = (super::context(), Shape::all());
        let pairs = shapes.iter().flat_map(|&a| shapes.iter().map(move |&b| (a, b)));
        let passed: u32 = pairs.map(|(a, b)| check_shapes(context, self, [a, b])).sum();
        assert!(passed > 100, "the needs of {self:?} hold in only {passed} cases");
    }
}

/// Returns the number of cases in which the result's needs hold, and it has a value.
fn check_shapes(context: Context, operation: Operation, shapes: [Shape; 2]) -> u32 {
    let (mut program, limits, may_be_empty) = emit(context, operation, shapes);
    let plain = |n, m| plain(operation, n, m, shapes[1].limits);
    // An operand that is never computed matters only if something is then claimed.
    let is_strict = may_be_empty
        && WORDS.into_iter().all(|n| {
            plain(Some(n), None) == Plain::Nothing && plain(None, Some(n)) == Plain::Nothing
        });
    let [all_a, all_b] = shapes.map(|shape| {
        Vec::from_iter(shape.cases().into_iter().filter(|case| !is_strict || case.values.is_some()))
    });
    let (mut run, mut passed) = (Run::default(), 0);
    for (a, b) in all_a.iter().flat_map(|a| all_b.iter().map(move |b| (a, b))) {
        let arguments = [a, b]
            .map(|x| [x.bounds[0] & 15, x.bounds[1] & 15, x.is_valid.into()].map(|x| x as u32));
        program.run(arguments.as_flattened(), 0, 3, &mut run);
        let case = || {
            format!("{operation:?} of {shapes:?}, for {a:?} and {b:?}: {run:?} within {limits:?}")
        };
        assert!(run.ending == Ending::Return, "{}", case());
        let [needs, low, high] = [0, 1, 2].map(|i| (run.events[i].values[0] as i32) << 28 >> 28);
        if needs == 0 {
            continue;
        }
        let is_well_formed = limits.0 <= low && low <= high && high <= limits.1;
        assert!(may_be_empty || is_well_formed, "{}", case());
        let mut has_value = false;
        for n in a.members() {
            for m in b.members() {
                match plain(n, m) {
                    Plain::Nothing => continue,
                    Plain::Range(least, most) if is_well_formed && low <= least && most <= high => {
                    }
                    _ => panic!("{n:?} and {m:?} escape {}", case()),
                }
                has_value = true;
            }
        }
        passed += u32::from(has_value);
    }
    passed
}

/// A function of both operands' bounds and needs, which shows the result's needs and bounds. With it
/// come the result's limits, and whether it may be empty.
fn emit(context: Context, operation: Operation, shapes: [Shape; 2]) -> (Program, (i32, i32), bool) {
    let (module, word, truth) =
        (context.module("operation"), context.int(WIDTHS.word), context.int(1));
    let function =
        module.add_function("f", context.void().function(&[word, word, truth].repeat(2)));
    let math = Emitter::new(Builder::at_end(function.append_block()), WIDTHS);
    let [a, b] = [0, 1].map(|index| {
        let (shape, parameters) = (shapes[index], &function.parameters()[3 * index..]);
        let limits = (shape.limits.0.into(), shape.limits.1.into());
        let bounds = [parameters[0], parameters[usize::from(!shape.is_point)]];
        match limits.0 == limits.1 {
            true => math.constants(limits),
            false => Interval::from_parts(bounds, limits, parameters[2], shape.may_be_empty),
        }
    });
    let result = math.apply(operation, &a, &b);
    let ([low, high], may_be_empty) = result.parts();
    for shown in [math.builder.resize(math.all(result.needs()), word), low, high] {
        math.builder.call_named("observe", context.void(), &[shown]);
    }
    math.builder.ret(None);
    let limits = (result.limits().0 as i32, result.limits().1 as i32);
    (Program::new(function, WIDTHS.word), limits, may_be_empty)
}
