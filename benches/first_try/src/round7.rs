//! The seventh round of eight.

use core::ops::{Add, Mul, Sub};

use glam::{Vec2, Vec3};
use warpsmith_device::prelude::*;

/// A random walk on a graph in each column. A walker at a dead end goes back to where it began.
#[kernel]
pub fn random_walks(
    starts: &[u32],
    targets: &[u32],
    homes: &[u32],
    seed: u64,
    walks: DisjointMatrix<u32, Columns>,
) {
    for (walker, mut walk) in walks {
        let home = homes[walker];
        let (mut node, mut state) = (home, seed ^ walker as u64);
        for step in 0..walk.len() {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let at = node as usize;
            let choices = &targets[starts[at] as usize..starts[at + 1] as usize];
            let choice = ((state >> 32) * choices.len() as u64) >> 32;
            node = choices.get(choice as usize).copied().unwrap_or(home);
            walk[step] = node;
        }
    }
}

/// The water over a cell.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Water {
    depth: f32,
    discharge: Vec2,
}

impl Add for Water {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { depth: self.depth + other.depth, discharge: self.discharge + other.discharge }
    }
}

impl Sub for Water {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { depth: self.depth - other.depth, discharge: self.discharge - other.discharge }
    }
}

impl Mul<f32> for Water {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { depth: self.depth * factor, discharge: self.discharge * factor }
    }
}

impl Water {
    fn flux_x(self, gravity: f32) -> Self {
        let mut flux = self * (self.discharge.x / self.depth);
        flux.discharge.x += 0.5 * gravity * self.depth.powi(2);
        flux
    }

    fn flux_y(self, gravity: f32) -> Self {
        let mut flux = self * (self.discharge.y / self.depth);
        flux.discharge.y += 0.5 * gravity * self.depth.powi(2);
        flux
    }
}

/// One Lax-Friedrichs step of the shallow water equations in a walled basin. `ratio` is the time step
/// over the width of a cell.
#[kernel]
pub fn shallow_water(old: Matrix<Water>, gravity: f32, ratio: f32, new: DisjointMatrix<Water>) {
    for ((row, col), new) in new {
        let beside = |y, x| {
            old.get(y, x).copied().unwrap_or_else(|| {
                let here = old[(row, col)];
                Water { discharge: -here.discharge, ..here }
            })
        };
        let (west, east) = (beside(row, col.wrapping_sub(1)), beside(row, col + 1));
        let (south, north) = (beside(row.wrapping_sub(1), col), beside(row + 1, col));
        let outflow = east.flux_x(gravity) - west.flux_x(gravity) + north.flux_y(gravity)
            - south.flux_y(gravity);
        *new = (west + east + south + north) * 0.25 - outflow * (0.5 * ratio);
    }
}

/// Harris's measure of corners, from Sobel's gradients in a 5 x 5 window. The image's edges repeat.
#[kernel(block = [32, 8])]
pub fn harris(image: Matrix<u8>, k: f32, responses: DisjointMatrix<f32, BlockTiles<8, 32>>) {
    let pixels = shared![[f32; 38]; 14];
    let gradients = shared![[Vec2; 36]; 12];
    let own = |rows: usize, cols: usize| {
        (thread::rank()..rows * cols).step_by(block::size()).map(move |i| (i / cols, i % cols))
    };
    for ((top, left), tile) in responses {
        for (y, x) in own(14, 38) {
            let row = (top + y).saturating_sub(3).min(image.rows() - 1);
            let col = (left + x).saturating_sub(3).min(image.cols() - 1);
            pixels[y][x].set(f32::from(image[(row, col)]) * (1.0 / 1020.0));
        }
        block::sync();
        for (y, x) in own(12, 36) {
            let at = |down: usize, across: usize| pixels[y + down][x + across].get();
            let column = |c| at(0, c) + 2.0 * at(1, c) + at(2, c);
            let row = |r| at(r, 0) + 2.0 * at(r, 1) + at(r, 2);
            gradients[y][x].set(Vec2::new(column(2) - column(0), row(2) - row(0)));
        }
        block::sync();
        for ((y, x), response) in tile {
            let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
            for line in &gradients[y..y + 5] {
                for gradient in line[x..x + 5].iter().map(|cell| cell.get()) {
                    xx += gradient.x * gradient.x;
                    xy += gradient.x * gradient.y;
                    yy += gradient.y * gradient.y;
                }
            }
            *response = xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
        }
    }
}

/// A particle of a fluid.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Parcel {
    /// Where it is, in smoothing lengths.
    pub position: Vec3,
    /// The fluid's density there.
    pub density: f32,
    /// How it moves.
    pub velocity: Vec3,
    /// The fluid's pressure there.
    pub pressure: f32,
}

/// The accelerations of smoothed particle hydrodynamics. The parcels are sorted by their cells, which
/// are one smoothing length wide and fill a cube.
#[kernel]
pub fn sph(
    parcels: &[Parcel],
    starts: &[u32],
    side: usize,
    viscosity: f32,
    accelerations: Disjoint<Vec3>,
) {
    for (i, acceleration) in accelerations {
        let here = &parcels[i];
        let [xs, ys, zs] = here.position.to_array().map(|at| {
            let cell = at as usize;
            cell.saturating_sub(1)..(cell + 2).min(side)
        });
        let mut force = Vec3::ZERO;
        for z in zs {
            for y in ys.clone() {
                let line = &starts[(z * side + y) * side..];
                for other in &parcels[line[xs.start] as usize..line[xs.end] as usize] {
                    let apart = here.position - other.position;
                    let squared = apart.length_squared();
                    if squared > 0.0 && squared < 1.0 {
                        let distance = squared.sqrt();
                        let overlap = 1.0 - distance;
                        let push = 0.5 * (here.pressure + other.pressure) * overlap / distance;
                        let drag = (other.velocity - here.velocity) * viscosity;
                        force += (apart * push + drag) * (overlap / other.density);
                    }
                }
            }
        }
        *acceleration = force * here.density.recip();
    }
}

/// The length of each strand of [`nussinov`].
pub const STRAND_LEN: usize = 64;

/// The most pairs that each strand of RNA can fold into, with a block for each. The bases A, C, G and
/// U are 0 to 3.
#[kernel(block = STRAND_LEN)]
pub fn nussinov(strands: Matrix<u8>, mut pairs: Disjoint<u32, PerBlock>) {
    const SHORTEST_LOOP: usize = 3;
    let table = shared![[u32; STRAND_LEN]; STRAND_LEN];
    let (strand, i) = (strands.row(block::rank()), thread::rank());
    table[i][i].set(0);
    for span in 1..STRAND_LEN {
        block::sync();
        let j = i + span;
        if j < STRAND_LEN {
            let bonds = span > SHORTEST_LOOP && matches!(strand[i] + strand[j], 3 | 5);
            let closed = if bonds { table[i + 1][j - 1].get() + 1 } else { 0 };
            let splits = (i..j).map(|k| table[i][k].get() + table[k + 1][j].get());
            table[i][j].set(splits.fold(closed, u32::max));
        }
    }
    if let Some((_, pairs)) = pairs.mine() {
        *pairs = table[0][STRAND_LEN - 1].get();
    }
}

/// The numbers in each signature of [`minhash`].
pub const SIGNATURE_LEN: usize = 16;

/// The MinHash signature of each document's runs of five bytes, with a warp for each document.
#[kernel]
pub fn minhash(
    text: &[u8],
    starts: &[u32],
    salts: &[[u32; 2]],
    signatures: Disjoint<[u32; SIGNATURE_LEN], PerWarp>,
) {
    let fnv = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    for (i, signature) in signatures {
        let document = &text[starts[i] as usize..starts[i + 1] as usize];
        let mut least = [u32::MAX; SIGNATURE_LEN];
        for shingle in document.windows(5).skip(warp::lane()).step_by(warp::size()) {
            let hash = shingle.iter().fold(0x811c_9dc5, fnv);
            for (k, least) in least.iter_mut().enumerate() {
                let [factor, offset] = salts[k];
                *least = hash.wrapping_mul(factor | 1).wrapping_add(offset).min(*least);
            }
        }
        let least = least.map(|own| warp::reduce(own, u32::min));
        if let Some(signature) = signature {
            *signature = least;
        }
    }
}

/// A node of a decision tree.
#[derive(Clone, Copy, Plain)]
#[repr(u32)]
pub enum Node {
    /// A prediction.
    Leaf(f32),
    /// A question.
    Split {
        /// Samples below this go left.
        threshold: f32,
        /// What is compared.
        feature: u32,
        /// The left child, which comes after this node and just before the right one.
        left: u32,
    },
}

/// The chance that boosted decision trees give to each row of `samples`.
#[kernel]
pub fn forest(nodes: &[Node], roots: &[u32], samples: Matrix<f32>, chances: Disjoint<f32>) {
    for (i, chance) in chances {
        let sample = samples.row(i);
        let predict = |mut at: u32| loop {
            match nodes[at as usize] {
                Node::Leaf(value) => break value,
                Node::Split { threshold, feature, left } => {
                    at = if sample[feature as usize] < threshold { left } else { left + 1 };
                }
            }
        };
        let margin: f32 = roots.iter().copied().map(predict).sum();
        *chance = 1.0 / (1.0 + (-margin).exp());
    }
}

/// The numbers on each page of [`varints`].
pub const PAGE_NUMBERS: usize = 256;
/// The most bytes that those can take.
pub const PAGE_BYTES: usize = 5 * PAGE_NUMBERS;

/// Packs each row of `numbers` as LEB128, and fills the rest of its page with zeros.
#[kernel(block = PAGE_NUMBERS)]
pub fn varints(numbers: Matrix<u32>, pages: DisjointMatrix<u8, BlockRows>) {
    let packed = shared![u8; PAGE_BYTES];
    for (row, page) in pages {
        let mut rest = numbers[(row, thread::rank())];
        let len = rest.checked_ilog2().unwrap_or(0) / 7 + 1;
        let end = block::inclusive_scan(len, |a, b| a + b);
        for at in end - len..end {
            let more = if at + 1 < end { 0x80 } else { 0 };
            packed[at as usize].set(rest as u8 & 0x7f | more);
            rest >>= 7;
        }
        let total = block::broadcast(end, PAGE_NUMBERS - 1) as usize;
        block::sync();
        for (i, byte) in page {
            *byte = if i < total { packed[i].get() } else { 0 };
        }
        block::sync();
    }
}
