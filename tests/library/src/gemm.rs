//! Matrix products. The inputs are small integers, so every order of summing gives the same bits.

use fastrand::Rng;
use harness::Kind;
use kernels::epilogues::mix;
use warpsmith::library::gemm::{Element, Factor, per_column, product, scale_add, transposed};
use warpsmith::library::{Float, bf16, f16};
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result, Shaped};

/// A matrix somewhere in a larger buffer, on both sides.
struct Placed<T: Float> {
    values: Vec<f32>,
    buffer: DeviceBuffer<T>,
    shape: (usize, usize),
    start: usize,
    stride: usize,
    is_transposed: bool,
}

impl<T: Float> Placed<T> {
    /// A matrix that has `shape` once it is transposed, or not. All around it is NaN.
    fn new(
        on: &Stream,
        rng: &mut Rng,
        shape: (usize, usize),
        flip: bool,
        aligned: bool,
    ) -> Result<Self> {
        let (rows, cols) = if flip { (shape.1, shape.0) } else { shape };
        let (start, stride) = match aligned {
            true => (8, cols.next_multiple_of(8) + 8 * rng.usize(..2)),
            false => (rng.usize(..4), cols + rng.usize(..4)),
        };
        let mut values = vec![f32::NAN; start + rows * stride + 8];
        for row in 0..rows {
            values[start + row * stride..][..cols].fill_with(|| rng.i8(-3..=3).into());
        }
        let buffer = on.upload(&values.iter().map(|&x| T::narrow(x)).collect::<Vec<_>>())?;
        Ok(Self { values, buffer, shape: (rows, cols), start, stride, is_transposed: flip })
    }

    fn index(&self, row: usize, col: usize) -> usize {
        let (row, col) = if self.is_transposed { (col, row) } else { (row, col) };
        self.start + row * self.stride + col
    }

    fn stored(&self) -> Shaped<DeviceSlice<'_, T>> {
        let (rows, cols) = self.shape;
        self.buffer.slice(self.start..).unwrap().matrix(rows, cols).stride(self.stride)
    }

    fn factor(&self) -> Factor<'_, T> {
        if self.is_transposed { transposed(self.stored()) } else { self.stored().into() }
    }

    fn result(&mut self) -> Shaped<DeviceSliceMut<'_, T>> {
        let (rows, cols) = self.shape;
        Shaped::new(self.buffer.slice_mut(self.start..).unwrap(), rows, cols).stride(self.stride)
    }
}

struct Problem<T: Float, O: Float> {
    a: Placed<T>,
    b: Placed<T>,
    c: Placed<O>,
    sizes: [usize; 3],
}

impl<T: Float, O: Float> Problem<T, O> {
    /// The three bits of `form` transpose `a`, transpose `b`, and spoil the alignment.
    fn new(on: &Stream, sizes @ [m, n, k]: [usize; 3], form: usize) -> Result<Self> {
        let (rng, aligned) = (&mut Rng::with_seed((m ^ n << 16 ^ k << 32) as u64), form & 4 == 0);
        let a = Placed::new(on, rng, (m, k), form & 1 != 0, aligned)?;
        let b = Placed::new(on, rng, (k, n), form & 2 != 0, aligned)?;
        Ok(Self { a, b, c: Placed::new(on, rng, (m, n), false, aligned)?, sizes })
    }

    /// Checks all of the result's buffer. `epilogue` takes the product, old value, row and column.
    fn check(self, on: &Stream, epilogue: impl Fn(f32, f32, usize, usize) -> f32) -> Result<()> {
        let Self { a, b, c, sizes: sizes @ [m, n, k] } = self;
        let mut expected = c.values.clone();
        for (row, col) in (0..m * n).map(|i| (i / n, i % n)) {
            let sum = (0..k).map(|l| a.values[a.index(row, l)] * b.values[b.index(l, col)]).sum();
            let value = &mut expected[c.index(row, col)];
            *value = O::narrow(epilogue(sum, *value, row, col)).widen();
        }
        for (i, (found, expected)) in on.download(&c.buffer)?.iter().zip(expected).enumerate() {
            let (found, flips) = (found.widen(), (a.is_transposed, b.is_transposed));
            assert!(
                found == expected || (found.is_nan() && expected.is_nan()),
                "{sizes:?}, transposed {flips:?}, result at {} with stride {}: element {i} is \
                 {found}, not {expected}",
                c.start,
                c.stride
            );
        }
        Ok(())
    }
}

/// Sizes around the edges of tiles and k-tiles, each with some forms.
fn cases() -> Vec<([usize; 3], usize)> {
    let mut cases = Vec::from_iter((0..8).map(|form| ([67, 9, 35], form)));
    cases.extend([[0, 5, 3], [5, 0, 3], [3, 5, 0], [1, 1, 1]].map(|sizes| (sizes, 0)));
    cases.extend([([64, 64, 48], 0), ([64, 64, 48], 3), ([2, 129, 17], 6), ([577, 2, 3], 1)]);
    if crate::takes_large_inputs() {
        let mut rng = Rng::with_seed(6);
        let mut size = || [63, 64, 65, 127, 128, 129, 255, 256, 257, 131][rng.usize(..10)];
        cases.extend((0..8).map(|form| ([size(), size(), size()], form)));
        // Laps of the ring; then enough tiles for the large ones, and for several to a block.
        cases.extend((0..4).map(|form| ([65, 24, 1201], form)));
        cases.push(([4100, 1030, 1], 0));
    }
    cases
}

fn products<T: Element>(stream: &Stream) -> Result<()> {
    cases().into_iter().try_for_each(|(sizes, form)| {
        let mut problem = Problem::<T, T>::new(stream, sizes, form)?;
        stream.gemm(problem.a.factor(), problem.b.factor(), problem.c.result())?;
        problem.check(stream, |sum, _, _, _| sum)
    })
}

#[harness::test]
fn f32_products_are_exact(stream: &Stream) -> Result<()> {
    products::<f32>(stream)
}

#[harness::test]
fn f16_products_are_exact(stream: &Stream) -> Result<()> {
    products::<f16>(stream)
}

#[harness::test]
fn bf16_products_are_exact(stream: &Stream) -> Result<()> {
    products::<bf16>(stream)
}

/// Freivalds's check, which sees every element in quadratic time: `c * x` is `a * (b * x)`.
fn check_large<T: Element>(stream: &Stream, sizes: [usize; 3], form: usize) -> Result<()> {
    let [m, n, _] = sizes;
    let Problem { a, b, mut c, .. } = Problem::<T, T>::new(stream, sizes, form)?;
    stream.gemm(a.factor(), b.factor(), c.result())?;
    c.values = stream.download(&c.buffer)?.into_iter().map(T::widen).collect();
    let times = |matrix: &Placed<T>, rows: usize, x: &[f64]| {
        let at = |row, col| f64::from(matrix.values[matrix.index(row, col)]);
        Vec::from_iter((0..rows).map(|row| (0..x.len()).map(|i| at(row, i) * x[i]).sum::<f64>()))
    };
    let x = Vec::from_iter((0..n).map(|i| (i * i % 1009 + 1) as f64));
    assert!(times(&c, m, &x) == times(&a, m, &times(&b, sizes[2], &x)), "{sizes:?}, form {form}");
    Ok(())
}

/// Results that get each of the tilings for `wgmma` on an H100, the first in several rounds.
const TILINGS: [[usize; 2]; 7] =
    [[4090, 4072], [1400, 2290], [1270, 1544], [1000, 1000], [700, 696], [120, 2000], [7, 4000]];

fn in_parallel<C: Send>(
    device: &Device,
    cases: impl IntoIterator<Item = C>,
    check: impl Fn(&Stream, C) -> Result<()> + Copy + Send,
) -> Result<()> {
    std::thread::scope(|scope| {
        let start = |case| scope.spawn(move || check(&device.stream()?, case));
        let threads = Vec::from_iter(cases.into_iter().map(start));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[harness::test(only(Cuda))]
fn large_products_are_exact(device: &Device) -> Result<()> {
    in_parallel(device, [0, 1, 2, 7], |on, form| check_large::<f32>(on, [2040, 2024, 200], form))?;
    // One step, fewer than there are stages, and several laps.
    let forms = [(0, 56), (0, 584), (1, 200), (2, 584), (3, 72), (7, 1001)];
    let cases = TILINGS.into_iter().flat_map(|[m, n]| forms.map(|(form, k)| ([m, n, k], form)));
    // These are split along their depth.
    let cases =
        cases.chain((0..4).flat_map(|form| [([9, 300, 9000], form), ([250, 376, 9000], form)]));
    in_parallel(device, cases, |on, (sizes, form)| check_large::<f16>(on, sizes, form))
}

/// Each product starts while the one before still runs, whose result it reads and whose factor it
/// overwrites.
#[harness::test(only(Cuda))]
fn a_chain_of_products_keeps_its_order(device: &Device) -> Result<()> {
    const STEPS: usize = 8;
    const SHIFT: usize = 300;
    in_parallel(device, TILINGS, |stream, [m, n]| {
        let at = |row: usize, col: usize| f16::from_f32(((row * 7 + col) % 2039) as f32);
        // It moves each row up by `SHIFT`, going round.
        let mut turn = vec![f16::ZERO; m * m.next_multiple_of(8)];
        (0..m).for_each(|row| turn[row * m.next_multiple_of(8) + (row + SHIFT) % m] = f16::ONE);
        let turn = stream.upload(&turn)?;
        let turn = turn.matrix(m, m).stride(m.next_multiple_of(8));
        let mut x = stream.upload(&Vec::from_iter((0..m * n).map(|i| at(i / n, i % n))))?;
        let mut y = stream.zeros(m * n)?;
        let (mut sequence, ()) = stream.record(|on| {
            (0..STEPS / 2).try_for_each(|_| {
                on.gemm(turn, x.matrix(m, n), y.matrix_mut(m, n))?;
                on.gemm(turn, y.matrix(m, n), x.matrix_mut(m, n))
            })
        })?;
        sequence.replay(stream)?;
        stream.gemm(turn, x.matrix(m, n), y.matrix_mut(m, n))?;
        stream.gemm(turn, y.matrix(m, n), x.matrix_mut(m, n))?;
        for (i, found) in stream.download(&x)?.into_iter().enumerate() {
            assert!(found == at((i / n + (STEPS + 2) * SHIFT) % m, i % n), "{m} x {n}: {i}");
        }
        Ok(())
    })
}

/// The images for these two types are built for `sm_80` and for `sm_75`.
#[harness::test(only(Cuda))]
fn products_without_wgmma_are_exact(stream: &Stream) -> Result<()> {
    fn check<T: Element>(stream: &Stream) -> Result<()> {
        cases().into_iter().try_for_each(|(sizes, form)| {
            let biases = stream.upload(&Vec::from_iter((0..sizes[1]).map(|col| col as f32)))?;
            let mut problem = Problem::<T, f32>::new(stream, sizes, form)?;
            let (a, b, c) = (problem.a.factor(), problem.b.factor(), problem.c.result());
            stream.gemm_fused(a, b, c, per_column(&biases), ampere::biased())?;
            problem.check(stream, |sum, _, _, col| sum + col as f32)
        })
    }
    crate::needs_all();
    check::<f16>(stream)?;
    check::<bf16>(stream)
}

#[harness::test]
fn the_result_may_have_another_type(stream: &Stream) -> Result<()> {
    fn check<T: Element, O: Float>(stream: &Stream, sizes: [usize; 3], form: usize) -> Result<()> {
        let mut problem = Problem::<T, O>::new(stream, sizes, form)?;
        let (a, b, c) = (problem.a.factor(), problem.b.factor(), problem.c.result());
        match form % 2 {
            0 => stream.gemm_mixed(a, b, c)?,
            _ => stream.gemm_with(a, b, c, product(), None)?,
        }
        problem.check(stream, |sum, _, _, _| sum)
    }
    check::<bf16, f32>(stream, [67, 9, 35], 2)?;
    check::<bf16, f16>(stream, [9, 67, 35], 5)?;
    check::<f32, bf16>(stream, [5, 3, 2], 1)?;
    check::<f16, f16>(stream, [5, 3, 2], 0)?;
    let large =
        if crate::takes_large_inputs() { &[[700, 696, 20], [9, 300, 9000]][..] } else { &[] };
    large.iter().try_for_each(|&sizes| check::<f16, f32>(stream, sizes, 2))
}

fn check_epilogue<T: Element, O: Float>(on: &Stream, sizes: [usize; 3], form: usize) -> Result<()> {
    let bias = Vec::from_iter((0..sizes[1]).map(|col| (col % 7) as f32));
    let (mut problem, side) = (Problem::<T, O>::new(on, sizes, form)?, on.upload(&bias)?);
    let (a, b, c) = (problem.a.factor(), problem.b.factor(), problem.c.result());
    on.gemm_with(a, b, c, mix(0.5), Some(side.as_slice()))?;
    problem.check(on, |sum, old, row, col| (0.5 * sum + bias[col]).max(0.0) + old + row as f32)
}

#[harness::test]
fn an_epilogue_sees_its_entry(stream: &Stream) -> Result<()> {
    let mut cases = cases().into_iter().step_by(2);
    cases.try_for_each(|(sizes, form)| check_epilogue::<f16, f16>(stream, sizes, form))
}

#[harness::test(only(Cuda))]
fn an_epilogue_sees_its_entry_in_each_tiling(device: &Device) -> Result<()> {
    let cases = TILINGS.map(|[m, n]| [m, n, 1]).into_iter().chain([[70, 136, 9001]]);
    in_parallel(device, cases, |on, sizes| check_epilogue::<f16, f16>(on, sizes, 0))
}

#[harness::test]
fn a_sequence_repeats_a_product(stream: &Stream) -> Result<()> {
    let mut problem = Problem::<f32, f32>::new(stream, [9, 13, 21], 5)?;
    let (a, b, c) = (problem.a.factor(), problem.b.factor(), problem.c.result());
    let (mut sequence, ()) =
        stream.record(|on| on.gemm_with(a, b, c, scale_add(3.0, 2.0), None))?;
    sequence.replay(stream)?;
    sequence.replay(stream)?;
    problem.check(stream, |sum, old, _, _| 9.0 * sum + 4.0 * old)?;

    let mut problem = Problem::<f16, f16>::new(stream, [9, 13, 21], 5)?;
    let (a, b, c) = (problem.a.factor(), problem.b.factor(), problem.c.result());
    stream.record(|on| on.gemm(a, b, c))?.0.replay(stream)?;
    problem.check(stream, |sum, _, _, _| sum)
}

#[harness::test]
fn a_panic_in_an_epilogue_leaves_the_device_usable(stream: &Stream) -> Result<()> {
    fn check<T: Element, O: Float>(stream: &Stream, side: usize) -> Result<()> {
        let depth = if side == 192 { 1024 } else { 8 };
        let (a, mut c) = (stream.zeros::<T>(side * depth)?, stream.zeros::<O>(side * side)?);
        let bias = stream.zeros(side)?;
        for len in [0, 3, side - 1, side] {
            // The second starts before the first has panicked.
            let launched = (0..2).try_for_each(|_| {
                let (a, b) = (a.matrix(side, depth), a.matrix(depth, side));
                stream.gemm_with(a, b, c.matrix_mut(side, side), mix(1.0), Some(bias.slice(..len)?))
            });
            let failure = launched.and(stream.synchronize()).err().map(|error| error.kind());
            assert_eq!(failure, (len < side).then_some(ErrorKind::Panic));
        }
        Ok(())
    }
    let sides =
        if harness::kind() == Kind::Cuda { &[192, 256, 1280, 3072, 4096][..] } else { &[16] };
    sides.iter().try_for_each(|&side| check::<f16, f16>(stream, side))
}

#[harness::test]
fn shapes_that_do_not_fit_are_printed(stream: &Stream) -> Result<()> {
    let (x, mut c) = (stream.zeros::<bf16>(6)?, stream.zeros(4)?);
    let mut refusal =
        |a, b, rows| stream.gemm(a, b, c.matrix_mut(rows, 2)).unwrap_err().to_string();
    let cases = [
        (refusal(x.matrix(2, 3), x.matrix(2, 3), 2), "a 2 x 3 matrix by a 2 x 3"),
        (refusal(x.matrix(2, 3), x.matrix(3, 2), 1), "a 2 x 3 and a 3 x 2 matrix in one of 1 x 2"),
        (refusal(x.matrix(2, 4), x.matrix(4, 2), 2), "spans 8 elements, but its memory has 6"),
    ];
    for (message, part) in cases {
        assert!(message.contains(part), "{message}");
    }
    let error =
        stream.gemm(x.matrix(2, 3), x.matrix(3, 2), c.matrix_mut(2, 2).stride(1)).unwrap_err();
    assert!(error.to_string().contains("make the stride at least 2"), "{error}");
    Ok(())
}

#[harness::test(only(Cpu))]
fn an_epilogue_brings_no_warning_about_vulkan() {
    let image = warpsmith_image::Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let warnings = image.refusals();
    assert!(warnings.iter().any(|it| it.contains("hardware::pass_round")), "{warnings:?}");
    assert!(!warnings.iter().any(|it| it.contains("warpsmith_kernels")), "{warnings:?}");
}
