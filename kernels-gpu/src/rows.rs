//! Softmax, layer norm and RMS norm.
//!
//! A *team*, which is part of a warp or a whole block, takes a row and holds it in registers, so
//! that memory is read once and written once. Only what does not fit is read again, from the cache.

use warpsmith_device::prelude::*;

use crate::float::{Float, Run};

/// The runs of 4 elements that a thread holds: few enough for two blocks of 512 threads to share a
/// multiprocessor, so that one loads while the other computes.
pub const RUNS: usize = 8;
/// The threads that take neighbouring runs. As a constant, it spares each run an address of its own.
pub const GROUP: u32 = 32;

/// `out = exp(x) / sum(exp(x))` along each row.
///
/// # Safety
/// See `Part::load`.
#[kernel(max_threads = 1024)]
pub unsafe fn softmax<T: Float>(x: Matrix<T>, team: u32, out: DisjointMatrix<T>) {
    let team = Team::new(team);
    // SAFETY: the caller's promise.
    let mut part = unsafe { Part::load(x, out, team) };
    let most = team.reduce(0, part.fold(f32::NEG_INFINITY, f32::max), f32::max);
    let exp = |x: f32| math::fast::exp2((x - most) * core::f32::consts::LOG2_E);
    part.update(exp);
    let sum = part.fold_rest(part.fold_held(0.0, |sum, x| sum + x), |sum, x| sum + exp(x));
    let scale = team.reduce(1, sum, |a, b| a + b).recip();
    part.write(
        exp,
        |_, [a, b, c, d]| [a * scale, b * scale, c * scale, d * scale],
        |_, x| x * scale,
    );
}

/// `out = (x - mean) / sqrt(variance + epsilon) * weight + bias` along each row. With no `bias` it is
/// the RMS norm, for which the mean counts as zero.
///
/// # Safety
/// See `Part::load`; and `weight` is as long as a row, and so is `bias` unless it is empty.
#[kernel(max_threads = 1024)]
pub unsafe fn norm<T: Float, O: Float>(
    x: Matrix<T>,
    weight: &[O],
    bias: &[O],
    epsilon: f32,
    team: u32,
    out: DisjointMatrix<O>,
) {
    let (team, share, is_centred) = (Team::new(team), (x.cols() as f32).recip(), !bias.is_empty());
    // SAFETY: the caller's promise.
    let mut part = unsafe { Part::load(x, out, team) };
    let mut rounded_mean = 0.0;
    if is_centred {
        // Offsets from an element do not overflow at a large mean, and are zero in a constant row.
        let pivot = part.pivot;
        let offsets = team.reduce(0, part.fold(0.0, |sum, x| sum + (x - pivot)), |a, b| a + b);
        rounded_mean = pivot + offsets * share;
    }

    // No `f32` is near enough to a large mean, so the deviations' own mean corrects it.
    let deviation = |x: f32| x - rounded_mean;
    part.update(deviation);
    let add = |(sum, squares): (f32, f32), x: f32| (sum + x, squares + x * x);
    let own = part.fold_rest(part.fold_held((0.0, 0.0), add), |sums, x| add(sums, deviation(x)));
    let (sum, squares) = team.reduce(1, own, |a, b| (a.0 + b.0, a.1 + b.1));
    let correction = if is_centred { sum * share } else { 0.0 };
    let scale = math::rsqrt(squares * share - correction * correction + epsilon);

    // Reading the weights twice costs less than a branch between the loads.
    let (shift, bias) = (correction * scale, if is_centred { bias } else { weight });
    let result = |deviation: f32, weight: f32, bias: f32| {
        (deviation * scale - shift) * weight + if is_centred { bias } else { 0.0 }
    };
    let single = |col: usize, x| {
        // SAFETY: both have an element for each column.
        unsafe { result(x, weight.get_unchecked(col).widen(), bias.get_unchecked(col).widen()) }
    };
    let is_aligned = lead(weight.as_ptr()) == part.start && lead(bias.as_ptr()) == part.start;
    let run = |col: usize, [a, b, c, d]: [f32; 4]| {
        if !is_aligned {
            return [single(col, a), single(col + 1, b), single(col + 2, c), single(col + 3, d)];
        }
        // SAFETY: as above, and their runs start where the row's do.
        let load = |from: &[O]| unsafe { Run::load(from.as_ptr().add(col)) }.widen::<O>();
        let (w, s) = (load(weight), load(bias));
        [result(a, w[0], s[0]), result(b, w[1], s[1]), result(c, w[2], s[2]), result(d, w[3], s[3])]
    };
    part.write(deviation, run, single);
}

/// The norms of every type that give `$out`.
#[cfg(any(feature = "primitives", feature = "instances"))]
macro_rules! norms {
    ($($out:ty),*) => {$(
        instantiate!(unsafe norm::<f32, $out>, norm::<crate::f16, $out>, norm::<crate::bf16, $out>);
    )*};
}

#[cfg(feature = "primitives")]
instantiate!(unsafe softmax::<f32>);
#[cfg(feature = "primitives")]
norms!(f32, crate::f16);
#[cfg(feature = "instances")]
instantiate!(unsafe softmax::<crate::f16>, softmax::<crate::bf16>);
// Newer GPUs round to it in one instruction.
#[cfg(feature = "instances")]
norms!(crate::bf16);

/// The threads that share a row.
#[derive(Clone, Copy)]
struct Team {
    size: u32,
    rank: u32,
}

impl Team {
    #[inline(always)]
    fn new(size: u32) -> Self {
        Self { size, rank: thread::idx().x as u32 & (size - 1) }
    }

    /// Combines the team's values. Each of a kernel's two calls has its own `turn`.
    #[inline(always)]
    fn reduce<V: AnyBits>(self, turn: usize, value: V, op: impl Fn(V, V) -> V) -> V {
        let across_lanes = |mut value: V, lanes: u32| {
            for step in 0..5 {
                hint::unroll_fully();
                if 1 << step < warp::size() {
                    let other = warp::shuffle_xor(value, 1 << step);
                    value = if 1 << step < lanes { op(value, other) } else { value };
                }
            }
            value
        };
        let (value, warps) = (across_lanes(value, self.size), self.size / warp::size() as u32);
        if warps <= 1 {
            return value;
        }
        let slots = &shared![[V; 32]; 2][turn];
        if warp::lane() == 0 {
            slots[thread::idx().x / warp::size() % 32].set(value);
        }
        block::sync();
        across_lanes(slots[warp::lane() & (warps as usize - 1)].get(), warps)
    }
}

/// The elements from `first` to the next aligned run.
#[inline(always)]
fn lead<T>(first: *const T) -> u32 {
    (first.addr() as u32 / size_of::<T>() as u32).wrapping_neg() % 4
}

/// One thread's elements of a row.
///
/// The row's *body* is its runs of 4 that are aligned in input and output. The team holds the start
/// of it; a thread's *rest* is its share of the remaining runs, and of the elements around the body.
struct Part<'k, T, O> {
    row: &'k [T],
    out: *mut O,
    team: Team,
    /// The body's first column, and its runs.
    start: u32,
    runs: u32,
    /// The runs that the whole team holds.
    capacity: u32,
    /// The column of the first run that this thread holds, and how many it holds.
    first: u32,
    count: u32,
    held: [[f32; 4]; RUNS],
    /// The row's first element.
    pivot: f32,
}

impl<'k, T: Float, O: Float> Part<'k, T, O> {
    /// # Safety
    /// The matrices have one shape, with fewer than 2^31 columns, and the launch is along x alone.
    /// The team's size is a power of two, at most a warp's squared; if it is above a warp's, it is
    /// the block's.
    #[inline(always)]
    unsafe fn load(x: Matrix<'k, T>, mut out: DisjointMatrix<O>, team: Team) -> Self {
        let shift = team.size.trailing_zeros();
        let index = (block::idx().x * block::dim().x + thread::idx().x) >> shift;
        // A team without a row still takes part in its warp's shuffles.
        let len = if index < x.rows() { x.cols() as u32 } else { 0 };
        let from = x.as_ptr().wrapping_add(if index < x.rows() { index * x.stride() } else { 0 });
        // SAFETY: it is a row of the matrix, or empty.
        let row = unsafe { core::slice::from_raw_parts(from, len as usize) };
        let (start, out) = (lead(from), out.as_mut_ptr().wrapping_add(index * out.stride()));
        let runs = if lead(out) == start { len.saturating_sub(start) / 4 } else { 0 };

        let most = if team.size < GROUP { 1 } else { RUNS as u32 };
        let each = most.min((runs + team.size - 1) >> shift);
        let run = team.rank / GROUP * GROUP * each + team.rank % GROUP;
        let count = each.min(runs.saturating_sub(run).div_ceil(GROUP));
        let (capacity, first, held) = (each << shift, start + 4 * run, [[0.0; 4]; RUNS]);
        let mut part =
            Self { row, out, team, start, runs, capacity, first, count, held, pivot: 0.0 };
        // All loads start before any is used.
        let pivot = row.first().copied().unwrap_or(T::narrow(0.0));
        let mut bits = [Run::default(); RUNS];
        for (i, bits) in bits.iter_mut().enumerate() {
            hint::unroll_fully();
            if part.holds(i) {
                *bits = part.read(part.column(i));
            }
        }
        for (held, bits) in part.held.iter_mut().zip(&bits) {
            hint::unroll_fully();
            *held = bits.widen::<T>();
        }
        Self { pivot: pivot.widen(), ..part }
    }

    #[inline(always)]
    fn holds(&self, run: usize) -> bool {
        (run as u32) < self.count
    }

    /// Where a run that this thread holds starts.
    #[inline(always)]
    fn column(&self, run: usize) -> usize {
        self.first as usize + 4 * GROUP as usize * run
    }

    #[inline(always)]
    fn read(&self, col: usize) -> Run {
        // SAFETY: the run is in the body.
        unsafe { Run::load(self.row.as_ptr().add(col)) }
    }

    /// Calls `run` for each run that is not held, and `single` for each element around the body.
    #[inline(always)]
    fn visit_rest<S>(
        &self,
        mut state: S,
        run: impl Fn(S, usize, [f32; 4]) -> S,
        single: impl Fn(S, usize, f32) -> S,
    ) -> S {
        let (Team { size, rank }, len) = (self.team, self.row.len() as u32);
        let mut index = self.capacity + rank;
        while index < self.runs {
            hint::unroll::<1>();
            let col = (self.start + 4 * index) as usize;
            state = run(state, col, self.read(col).widen::<T>());
            index += size;
        }
        index = rank;
        while index < len - 4 * self.runs {
            hint::unroll::<1>();
            let col = if index < self.start { index } else { index + 4 * self.runs } as usize;
            // SAFETY: it is before the body, or between that and the row's end.
            state = single(state, col, unsafe { self.row.get_unchecked(col) }.widen());
            index += size;
        }
        state
    }

    #[inline(always)]
    fn fold(&self, first: f32, f: impl Fn(f32, f32) -> f32) -> f32 {
        self.fold_rest(self.fold_held(first, &f), &f)
    }

    #[inline(always)]
    fn fold_held<V>(&self, mut value: V, f: impl Fn(V, f32) -> V) -> V {
        for (i, run) in self.held.iter().enumerate() {
            hint::unroll_fully();
            if self.holds(i) {
                value = f(f(f(f(value, run[0]), run[1]), run[2]), run[3]);
            }
        }
        value
    }

    #[inline(always)]
    fn fold_rest<V>(&self, first: V, f: impl Fn(V, f32) -> V) -> V {
        self.visit_rest(
            first,
            |value, _, run| f(f(f(f(value, run[0]), run[1]), run[2]), run[3]),
            |v, _, x| f(v, x),
        )
    }

    /// Changes the held elements.
    #[inline(always)]
    fn update(&mut self, f: impl Fn(f32) -> f32) {
        for i in 0..RUNS {
            hint::unroll_fully();
            if self.holds(i) {
                let [a, b, c, d] = self.held[i];
                self.held[i] = [f(a), f(b), f(c), f(d)];
            }
        }
    }

    /// Stores the results for runs and for single elements, which each get their column.
    /// `catch_up` is what `update` did to those held.
    #[inline(always)]
    fn write(
        &self,
        catch_up: impl Fn(f32) -> f32,
        run: impl Fn(usize, [f32; 4]) -> [f32; 4],
        single: impl Fn(usize, f32) -> f32,
    ) {
        // SAFETY: the run is in the body of the result's row, and falls to this thread alone.
        let store = |col: usize, values| unsafe { Run::store(self.out.add(col), run(col, values)) };
        for i in 0..RUNS {
            hint::unroll_fully();
            if self.holds(i) {
                store(self.column(i), self.held[i]);
            }
        }
        self.visit_rest(
            (),
            |(), col, [a, b, c, d]| {
                store(col, [catch_up(a), catch_up(b), catch_up(c), catch_up(d)])
            },
            // SAFETY: the element is in the result's row, and falls to this thread alone.
            |(), col, x| unsafe { self.out.add(col).write(O::narrow(single(col, catch_up(x)))) },
        );
    }
}
