//! The sixth round of eight.

use core::array;
use core::f32::consts::TAU;

use glam::{Mat4, Vec3};
use warpsmith_device::prelude::*;

/// Scales each entry of a sparse matrix by the product of a row of `left` and a row of `right`.
#[kernel]
pub fn sddmm(
    rows: &[u32],
    cols: &[u32],
    values: &[f32],
    left: Matrix<f32>,
    right: Matrix<f32>,
    products: Disjoint<f32, PerWarp>,
) {
    for (entry, product) in products {
        let (a, b) = (left.row(rows[entry] as usize), right.row(cols[entry] as usize));
        let own = (warp::lane()..a.len()).step_by(warp::size()).map(|k| a[k] * b[k]);
        let dot = warp::sum(own.sum::<f32>());
        if let Some(product) = product {
            *product = values[entry] * dot;
        }
    }
}

/// One step of an acoustic wave, to the eighth order in space. The border stays at rest.
#[kernel]
pub fn seismic(
    before: Tensor<f32, 3>,
    now: Tensor<f32, 3>,
    speeds: Tensor<f32, 3>,
    next: DisjointTensor<f32, 3>,
) {
    const REACH: usize = 4;
    const WEIGHTS: [f32; REACH + 1] = [-205.0 / 72.0, 1.6, -0.2, 8.0 / 315.0, -1.0 / 560.0];
    for (at @ [z, y, x], next) in next {
        if at.iter().zip(now.shape()).any(|(&i, len)| i < REACH || i + REACH >= len) {
            *next = 0.0;
            continue;
        }
        let mut laplacian = 3.0 * WEIGHTS[0] * now[at];
        for r in 1..=REACH {
            let around = now[[z, y, x - r]]
                + now[[z, y, x + r]]
                + now[[z, y - r, x]]
                + now[[z, y + r, x]]
                + now[[z - r, y, x]]
                + now[[z + r, y, x]];
            laplacian += WEIGHTS[r] * around;
        }
        *next = 2.0 * now[at] - before[at] + speeds[at].powi(2) * laplacian;
    }
}

/// The index `step` away from `at`, reflected at the ends of `0..len`.
fn mirror(at: usize, step: isize, len: usize) -> usize {
    let moved = (at as isize + step).unsigned_abs();
    moved.min(2 * (len - 1) - moved)
}

/// Turns an RGGB Bayer mosaic into RGBA, with the filters of Malvar, He and Cutler.
#[kernel]
pub fn demosaic(mosaic: Matrix<u8>, image: DisjointMatrix<[u8; 4]>) {
    for ((row, col), pixel) in image {
        let at = |down, across| {
            let (y, x) = (mirror(row, down, mosaic.rows()), mirror(col, across, mosaic.cols()));
            i32::from(mosaic[(y, x)])
        };
        let centre = at(0, 0);
        let (near_x, near_y) = (at(0, -1) + at(0, 1), at(-1, 0) + at(1, 0));
        let (far_x, far_y) = (at(0, -2) + at(0, 2), at(-2, 0) + at(2, 0));
        let corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);

        // These count in sixteenths.
        let own = 16 * centre;
        let green = 8 * centre + 4 * (near_x + near_y) - 2 * (far_x + far_y);
        let beside = 10 * centre + 8 * near_x - 2 * (corners + far_x) + far_y;
        let above = 10 * centre + 8 * near_y - 2 * (corners + far_y) + far_x;
        let opposite = 12 * centre + 4 * corners - 3 * (far_x + far_y);
        let colour = match (row % 2, col % 2) {
            (0, 0) => [own, green, opposite],
            (0, _) => [beside, own, above],
            (_, 0) => [above, own, beside],
            _ => [opposite, green, own],
        };
        let [r, g, b] = colour.map(|sum| ((sum + 8) >> 4).clamp(0, 255) as u8);
        *pixel = [r, g, b, u8::MAX];
    }
}

/// A point of a mesh.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    normal: Vec3,
}

/// Poses a mesh by linear blend skinning. Each vertex follows four of the `bones`.
#[kernel]
pub fn skinning(
    bones: &[Mat4],
    vertices: &[Vertex],
    joints: &[[u8; 4]],
    weights: &[[f32; 4]],
    posed: Disjoint<Vertex>,
) {
    for (i, posed) in posed {
        let pulls = joints[i].into_iter().zip(weights[i]);
        let blend: Mat4 = pulls.map(|(joint, weight)| bones[usize::from(joint)] * weight).sum();
        let Vertex { position, normal } = vertices[i];
        *posed = Vertex {
            position: blend.transform_point3(position),
            normal: blend.transform_vector3(normal).normalize(),
        };
    }
}

/// Something to put in a knapsack.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Item {
    /// The room that it takes.
    pub weight: u32,
    /// What it is worth.
    pub value: u32,
}

/// [`knapsack`] solves each problem for every capacity below this.
pub const CAPACITIES: usize = 1024;

/// The most that a choice from each row of `items` is worth, at each capacity.
#[kernel(block = 256)]
pub fn knapsack(items: Matrix<Item>, worths: DisjointMatrix<u32, BlockRows>) {
    let tables = shared![[u32; CAPACITIES]; 2];
    let own = || (thread::rank()..CAPACITIES).step_by(block::size());
    for (problem, worths) in worths {
        for room in own() {
            tables[0][room].set(0);
        }
        block::sync();
        for (step, item) in items.row(problem).iter().enumerate() {
            let (old, new) = (&tables[step % 2], &tables[(step + 1) % 2]);
            for room in own() {
                let rest = room.checked_sub(item.weight as usize);
                let taken = rest.map_or(0, |rest| old[rest].get() + item.value);
                new[room].set(old[room].get().max(taken));
            }
            block::sync();
        }
        for (room, worth) in worths {
            *worth = tables[items.cols() % 2][room].get();
        }
        block::sync();
    }
}

/// Reads a number such as `-12.5`.
fn decimal(field: &[u8]) -> Option<f32> {
    let (sign, digits) = match field {
        [b'-', rest @ ..] => (-1.0, rest),
        _ => (1.0, field),
    };
    let (mut number, mut scale) = (0.0, None);
    for &byte in digits {
        match byte {
            b'0'..=b'9' => {
                number = number * 10.0 + f32::from(byte - b'0');
                scale = scale.map(|scale| scale * 10.0);
            }
            b'.' if scale.is_none() => scale = Some(1.0),
            _ => return None,
        }
    }
    (!digits.is_empty()).then(|| sign * number / scale.unwrap_or(1.0))
}

/// Reads lines of numbers between commas. A field that is absent or no number gives `missing`.
#[kernel]
pub fn parse_csv(text: &[u8], starts: &[u32], missing: f32, table: DisjointMatrix<f32, Rows>) {
    for (i, row) in table {
        let line = &text[starts[i] as usize..starts[i + 1] as usize - 1];
        let mut fields = line.split(|&byte| byte == b',');
        for cell in row {
            *cell = fields.next().and_then(decimal).unwrap_or(missing);
        }
    }
}

/// The generator xoshiro128+.
struct Xoshiro([u32; 4]);

impl Xoshiro {
    /// Above 0, and at most 1.
    fn uniform(&mut self) -> f32 {
        let [a, b, c, d] = self.0;
        self.0 = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ b << 9, (b ^ d).rotate_left(11)];
        ((a.wrapping_add(d) >> 8) + 1) as f32 / 16_777_216.0
    }
}

/// The shares of a packet of light that leave a slab.
#[derive(Clone, Copy, Default, Plain)]
#[repr(C)]
pub struct Escape {
    reflected: f32,
    transmitted: f32,
}

/// Follows a packet of light through a slab, whose `thickness` is in mean free paths. It scatters by
/// Henyey and Greenstein's law with the mean cosine `g`, at most `collisions` times.
#[kernel]
pub fn photons(
    seeds: &[[u32; 4]],
    thickness: f32,
    albedo: f32,
    g: f32,
    collisions: usize,
    escapes: Disjoint<Escape>,
) {
    for (i, out) in escapes {
        let (mut random, mut escape) = (Xoshiro(seeds[i]), Escape::default());
        let (mut depth, mut heading, mut weight) = (0.0f32, 1.0f32, 1.0);
        for _ in 0..collisions {
            depth -= heading * random.uniform().ln();
            if depth < 0.0 {
                escape.reflected = weight;
                break;
            }
            if depth > thickness {
                escape.transmitted = weight;
                break;
            }
            weight *= albedo;
            let ratio = (1.0 - g * g) / (1.0 - g + 2.0 * g * random.uniform());
            let cosine = (1.0 + g * g - ratio * ratio) / (2.0 * g);
            let sines = ((1.0 - heading * heading) * (1.0 - cosine * cosine)).max(0.0).sqrt();
            heading = heading * cosine + sines * (TAU * random.uniform()).cos();
        }
        *out = escape;
    }
}

/// The length of each signal of [`wavelet`].
pub const SIGNAL_LEN: usize = 1024;

/// Daubechies' four-tap wavelet transform of each periodic row, with the coarsest level first.
#[kernel(block = 128)]
pub fn wavelet(signals: Matrix<f32>, levels: usize, transforms: DisjointMatrix<f32, BlockRows>) {
    const LOW: [f32; 4] = [0.482_962_9, 0.836_516_3, 0.224_143_86, -0.129_409_52];
    const HIGH: [f32; 4] = [LOW[3], -LOW[2], LOW[1], -LOW[0]];
    let smooth = shared![[f32; SIGNAL_LEN]; 2];
    let details = shared![f32; SIGNAL_LEN];
    let own = |len: usize| (thread::rank()..len).step_by(block::size());
    for (row, transform) in transforms {
        for i in own(SIGNAL_LEN) {
            smooth[0][i].set(signals[(row, i)]);
        }
        block::sync();
        for level in 0..levels {
            let (fine, coarse) = (&smooth[level % 2], &smooth[(level + 1) % 2]);
            let len = SIGNAL_LEN >> level;
            for k in own(len / 2) {
                let window: [f32; 4] = array::from_fn(|j| fine[(2 * k + j) % len].get());
                let filter = |taps: [f32; 4]| taps.iter().zip(window).map(|(t, x)| t * x).sum();
                coarse[k].set(filter(LOW));
                details[len / 2 + k].set(filter(HIGH));
            }
            block::sync();
        }
        for (i, out) in transform {
            let coarsest = i < SIGNAL_LEN >> levels;
            *out = if coarsest { smooth[levels % 2][i].get() } else { details[i].get() };
        }
        block::sync();
    }
}
