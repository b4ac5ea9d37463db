//! The eighth round of eight.

use glam::{UVec3, Vec2, Vec3};
use warpsmith_device::prelude::*;

/// One step of speculative graph colouring, with colours below 64. A node that has the colour of an
/// earlier neighbour takes the first one that no neighbour has.
#[kernel]
pub fn colouring(starts: &[u32], targets: &[u32], old: &[u32], new: Disjoint<u32>) {
    for (node, new) in new {
        let own = old[node];
        let (mut taken, mut clashes) = (0u64, false);
        for &other in &targets[starts[node] as usize..starts[node + 1] as usize] {
            let colour = old[other as usize];
            taken |= 1 << colour;
            clashes |= colour == own && (other as usize) < node;
        }
        *new = if clashes { taken.trailing_ones() } else { own };
    }
}

/// Multigrid's restriction by full weighting. An axis of `n` coarse points has `2 n + 1` fine ones.
#[kernel]
pub fn restriction(fine: Tensor<f64, 3>, coarse: DisjointTensor<f64, 3>) {
    let taps = |at: usize| (2 * at..).zip([0.25, 0.5, 0.25]);
    for ([z, y, x], coarse) in coarse {
        let mut sum = 0.0;
        for (k, wz) in taps(z) {
            for (j, wy) in taps(y) {
                sum += wz * wy * taps(x).map(|(i, wx)| wx * fine[[k, j, i]]).sum::<f64>();
            }
        }
        *coarse = sum;
    }
}

/// Kuwahara's filter of an RGBA image, whose edges repeat. Each pixel takes the mean colour of the
/// most even of the four squares that have it as a corner.
#[kernel]
pub fn kuwahara(image: Matrix<[u8; 4]>, painted: DisjointMatrix<[u8; 4]>) {
    const RADIUS: usize = 3;
    const AREA: u32 = (RADIUS as u32 + 1).pow(2);
    for ((row, col), painted) in painted {
        let square = |(down, across): (usize, usize)| {
            let (mut sum, mut squares) = (UVec3::ZERO, 0);
            for dy in 0..=RADIUS {
                let y = (row + down + dy).saturating_sub(RADIUS).min(image.rows() - 1);
                for dx in 0..=RADIUS {
                    let x = (col + across + dx).saturating_sub(RADIUS).min(image.cols() - 1);
                    let [r, g, b, _] = image[(y, x)].map(u32::from);
                    let colour = UVec3::new(r, g, b);
                    sum += colour;
                    squares += colour.length_squared();
                }
            }
            (AREA * squares - sum.length_squared(), sum / AREA)
        };
        let corners = [(0, 0), (0, RADIUS), (RADIUS, 0), (RADIUS, RADIUS)];
        let (_, mean) = corners.into_iter().map(square).min_by_key(|&(spread, _)| spread).unwrap();
        *painted = [mean.x as u8, mean.y as u8, mean.z as u8, image[(row, col)][3]];
    }
}

/// A particle of a plasma.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Charge {
    position: Vec3,
    charge: f32,
    velocity: Vec3,
    mass: f32,
}

/// Moves each particle by Boris's method, through a magnetic mirror and a uniform electric field.
#[kernel]
pub fn boris(old: &[Charge], electric: Vec3, dt: f32, steps: usize, new: Disjoint<Charge>) {
    let magnetic = |at: Vec3| Vec3::new(-at.x * at.z, -at.y * at.z, 1.0 + at.z * at.z);
    for (i, new) in new {
        let mut particle = old[i];
        let kick = 0.5 * dt * particle.charge / particle.mass;
        for _ in 0..steps {
            let turn = magnetic(particle.position) * kick;
            let before = particle.velocity + electric * kick;
            let midway = before + before.cross(turn);
            let after = before + midway.cross(turn) * (2.0 / (1.0 + turn.length_squared()));
            particle.velocity = after + electric * kick;
            particle.position += particle.velocity * dt;
        }
        *new = particle;
    }
}

/// The nodes of each graph of [`floyd_warshall`].
pub const GRAPH_NODES: usize = 32;

/// The shortest paths between all pairs of nodes in many small graphs, with a block for each. No
/// length may be negative.
#[kernel(block = [GRAPH_NODES, 8])]
pub fn floyd_warshall(
    lengths: Tensor<f32, 3>,
    distances: DisjointTensor<f32, 3, BlockTiles<GRAPH_NODES, GRAPH_NODES>>,
) {
    let best = shared![[f32; GRAPH_NODES]; GRAPH_NODES];
    let Dim3 { x: to, y, .. } = thread::idx();
    let own_rows = || (y..GRAPH_NODES).step_by(block::dim().y);
    for ([graph, _, _], tile) in distances {
        for from in own_rows() {
            best[from][to].set(if from == to { 0.0 } else { lengths[[graph, from, to]] });
        }
        block::sync();
        for via in 0..GRAPH_NODES {
            // The row and the column of `via` cannot improve, so no thread writes what another reads.
            let onward = best[via][to].get();
            for from in own_rows() {
                let detour = best[from][via].get() + onward;
                if detour < best[from][to].get() {
                    best[from][to].set(detour);
                }
            }
            block::sync();
        }
        for ((from, to), distance) in tile {
            *distance = best[from][to].get();
        }
        block::sync();
    }
}

/// The back projection of parallel-beam tomography. The sinogram has a row for each of the
/// `directions`, which is longer than the image's diagonal.
#[kernel]
pub fn back_projection(sinogram: Matrix<f32>, directions: &[Vec2], image: DisjointMatrix<f32>) {
    let middle = |len: usize| 0.5 * (len - 1) as f32;
    let centre = Vec2::new(middle(image.cols()), middle(image.rows()));
    let axis = middle(sinogram.cols());
    for ((row, col), pixel) in image {
        let point = Vec2::new(col as f32, row as f32) - centre;
        let samples = sinogram.iter_rows().zip(directions).map(|(view, &direction)| {
            let at = point.dot(direction) + axis;
            let bin = at as usize;
            view[bin] + (view[bin + 1] - view[bin]) * at.fract()
        });
        *pixel = samples.sum::<f32>() * core::f32::consts::PI / directions.len() as f32;
    }
}

/// A box of a bounding volume hierarchy.
#[derive(Clone, Copy, Default, Plain)]
#[repr(C)]
pub struct Volume {
    /// Its least corner.
    pub low: Vec3,
    /// A leaf's first triangle, or else the first of two adjacent children, which come after this box.
    pub first: u32,
    /// Its greatest corner.
    pub high: Vec3,
    /// A leaf's number of triangles, or else 0.
    pub count: u16,
    /// The axis along which its children ascend.
    pub axis: u16,
}

/// A half-line.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Beam {
    origin: Vec3,
    direction: Vec3,
}

impl Beam {
    /// Möller and Trumbore's test.
    fn meets(&self, &[a, b, c]: &[Vec3; 3]) -> Option<f32> {
        let (ab, ac, from_a) = (b - a, c - a, self.origin - a);
        let p = self.direction.cross(ac);
        let scale = ab.dot(p).recip();
        let u = from_a.dot(p) * scale;
        if !(0.0..=1.0).contains(&u) {
            return None;
        }
        let q = from_a.cross(ab);
        let (v, distance) = (self.direction.dot(q) * scale, ac.dot(q) * scale);
        (v >= 0.0 && u + v <= 1.0 && distance > 0.0).then_some(distance)
    }
}

/// How far each beam goes before it meets a triangle, up to `far`. The root is the first volume, and
/// the tree has fewer than 32 levels.
#[kernel]
pub fn bvh(
    volumes: &[Volume],
    triangles: &[[Vec3; 3]],
    beams: &[Beam],
    far: f32,
    distances: Disjoint<f32>,
) {
    for (i, distance) in distances {
        let beam = beams[i];
        let inverse = beam.direction.recip();
        let (mut stack, mut pending, mut nearest) = ([0u32; 32], 1, far);
        while pending > 0 {
            pending -= 1;
            let volume = volumes[stack[pending] as usize];
            let [a, b] = [volume.low, volume.high].map(|corner| (corner - beam.origin) * inverse);
            if a.min(b).max_element().max(0.0) > a.max(b).min_element().min(nearest) {
                continue;
            }
            if volume.count > 0 {
                let leaf = &triangles[volume.first as usize..][..usize::from(volume.count)];
                let hits = leaf.iter().filter_map(|triangle| beam.meets(triangle));
                nearest = hits.fold(nearest, f32::min);
            } else {
                let backwards = u32::from(beam.direction[usize::from(volume.axis)] < 0.0);
                stack[pending] = volume.first + 1 - backwards;
                stack[pending + 1] = volume.first + backwards;
                pending += 2;
            }
        }
        *distance = nearest;
    }
}

/// The first word of Philox2x32-10.
fn philox(counter: [u32; 2], key: u32) -> u32 {
    let [word, _] = (0..10).fold(counter, |[left, right], round: u32| {
        let product = u64::from(left) * 0xd256_d193;
        let key = key.wrapping_add(round.wrapping_mul(0x9e37_79b9));
        [(product >> 32) as u32 ^ key ^ right, product as u32]
    });
    word
}

/// Metropolis's update of one colour of an Ising model, on a torus with even sides. A spin is 0 or 1,
/// and one with `k` like neighbours flips if a random word is at most `odds[k]`.
#[kernel]
pub fn ising(
    odds: &[u32],
    seed: u32,
    rows: usize,
    cols: usize,
    spins: DisjointPart<u8, 2, Checkerboard>,
) {
    let rest = spins.rest();
    let before = |at: usize, len: usize| at.checked_sub(1).unwrap_or(len - 1);
    let after = |at: usize, len: usize| if at + 1 < len { at + 1 } else { 0 };
    for ([row, col], spin) in spins {
        let neighbours = [
            [before(row, rows), col],
            [after(row, rows), col],
            [row, before(col, cols)],
            [row, after(col, cols)],
        ];
        let alike = neighbours.into_iter().filter(|&at| rest[at] == *spin).count();
        if philox([row as u32, col as u32], seed) <= odds[alike] {
            *spin ^= 1;
        }
    }
}
