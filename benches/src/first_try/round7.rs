//! The data and the launches of the seventh round.

use anyhow::Result;
use fastrand::Rng;
use first_try_kernels::round7::{
    self as ours, Node, PAGE_BYTES, PAGE_NUMBERS, Parcel, SIGNATURE_LEN, STRAND_LEN, Water,
};
use glam::Vec3;
use warpsmith::prelude::*;

use super::twin::Twin;
use super::{Bench, Case};

pub const CASES: [Case; 8] = [
    ("random_walks", random_walks),
    ("shallow_water", shallow_water),
    ("harris", harris),
    ("sph", sph),
    ("nussinov", nussinov),
    ("minhash", minhash),
    ("forest", forest),
    ("varints", varints),
];

fn random_walks(b: &Bench) -> Result<()> {
    let (nodes, n, steps, seed) = (400_009usize, 800_011usize, 40usize, b.rng().u64(..));
    let (starts, edges) = b.segments(nodes, 0..=24)?;
    let (targets, homes) = (b.integers(edges, 0..nodes)?, b.integers(n, 0..nodes)?);
    let mut walks = b.output::<u32>(steps * n)?;
    let twin =
        Twin::new("random_walks", n, 256, &[&starts, &targets, &homes, &seed, &steps, &n, &walks]);
    b.race(&[twin], |s| {
        let walks = walks.ours.matrix_mut(steps, n);
        ours::random_walks(&starts.ours, &targets.ours, &homes.ours, seed, walks).launch(s, n)
    })?;
    b.agree::<u32>(&walks, 0.0)
}

fn shallow_water(b: &Bench) -> Result<()> {
    let (rows, cols, gravity, ratio) = (6007usize, 7001usize, 9.81f32, 0.05f32);
    let (old, mut new) = (b.floats::<Water>(rows * cols, 0.5..1.5)?, b.output(rows * cols)?);
    let twin = Twin::new(
        "shallow_water",
        [cols, rows],
        [32, 8],
        &[&old, &gravity, &ratio, &rows, &cols, &new],
    );
    b.race(&[twin], |s| {
        let (old, new) = (old.ours.matrix(rows, cols), new.ours.matrix_mut(rows, cols));
        ours::shallow_water(old, gravity, ratio, new).launch(s, [cols, rows])
    })?;
    b.agree::<f32>(&new, 1e-5)
}

fn harris(b: &Bench) -> Result<()> {
    let (rows, cols, k) = (5003usize, 7001usize, 0.04f32);
    let (image, mut responses) = (b.bytes(rows * cols, 256)?, b.output::<f32>(rows * cols)?);
    let twin = Twin::new("harris", [cols, rows], [32, 8], &[&image, &k, &rows, &cols, &responses]);
    b.race(&[twin], |s| {
        ours::harris(image.ours.matrix(rows, cols), k, responses.ours.matrix_mut(rows, cols))
            .launch(s, [cols, rows])
    })?;
    b.agree::<f32>(&responses, 1e-4)
}

fn sph(b: &Bench) -> Result<()> {
    let (side, viscosity, mut rng) = (43usize, 0.1f32, b.rng());
    let (mut starts, mut parcels) = (vec![0], Vec::new());
    for cell in 0..side.pow(3) {
        let corner = [cell % side, cell / side % side, cell / side / side].map(|at| at as f32);
        for _ in 0..rng.u32(4..=12) {
            parcels.push(Parcel {
                // The factor keeps a sum from rounding into the next cell.
                position: Vec3::from(corner.map(|at| at + 0.999 * rng.f32())),
                density: 0.5 + rng.f32(),
                velocity: Vec3::new(rng.f32(), rng.f32(), rng.f32()),
                pressure: rng.f32(),
            });
        }
        starts.push(parcels.len() as u32);
    }
    let n = parcels.len();
    let (parcels, starts) = (b.upload(&parcels)?, b.upload(&starts)?);
    let mut accelerations = b.output::<Vec3>(n)?;
    let twin =
        Twin::new("sph", n, 128, &[&parcels, &starts, &side, &viscosity, &n, &accelerations]);
    b.race(&[twin], |s| {
        ours::sph(&parcels.ours, &starts.ours, side, viscosity, &mut accelerations.ours)
            .launch(s, n)
    })?;
    b.agree::<f32>(&accelerations, 1e-4)
}

fn nussinov(b: &Bench) -> Result<()> {
    let n = 15_013usize;
    let (strands, mut pairs) = (b.bytes(n * STRAND_LEN, 4)?, b.output::<u32>(n)?);
    let twin = Twin::new("nussinov", n * STRAND_LEN, STRAND_LEN, &[&strands, &pairs]);
    b.race(&[twin], |s| {
        ours::nussinov(strands.ours.matrix(n, STRAND_LEN), &mut pairs.ours)
            .launch(s, Shape::blocks(n))
    })?;
    b.agree::<u32>(&pairs, 0.0)
}

fn minhash(b: &Bench) -> Result<()> {
    let (n, mut rng) = (150_001usize, b.rng());
    let (starts, len) = b.segments(n, 200..=1400)?;
    let text = b.bytes(len, 128)?;
    let salts = b.upload(&[(); SIGNATURE_LEN].map(|()| [rng.u32(..), rng.u32(..)]))?;
    let mut signatures = b.output::<[u32; SIGNATURE_LEN]>(n)?;
    let twin = Twin::new("minhash", 32 * n, 256, &[&text, &starts, &salts, &n, &signatures]);
    b.race(&[twin], |s| {
        ours::minhash(&text.ours, &starts.ours, &salts.ours, &mut signatures.ours).launch(s, 32 * n)
    })?;
    b.agree::<u32>(&signatures, 0.0)
}

/// Makes a random subtree, of at most `depth` splits from top to bottom, and gives its top.
fn grow(nodes: &mut Vec<Node>, depth: u32, features: u32, rng: &mut Rng) -> Node {
    if depth == 0 || rng.u32(..16) == 0 {
        return Node::Leaf(0.4 * rng.f32() - 0.2);
    }
    let left = nodes.len();
    nodes.extend([Node::Leaf(0.0); 2]);
    for child in [left, left + 1] {
        nodes[child] = grow(nodes, depth - 1, features, rng);
    }
    Node::Split { threshold: rng.f32(), feature: rng.u32(..features), left: left as u32 }
}

fn forest(b: &Bench) -> Result<()> {
    let (n, features, trees, depth) = (400_009usize, 28usize, 50usize, 8);
    let (mut nodes, mut rng) = (vec![Node::Leaf(0.0); trees], b.rng());
    for root in 0..trees {
        nodes[root] = grow(&mut nodes, depth, features as u32, &mut rng);
    }
    let (nodes, roots) = (b.upload(&nodes)?, b.upload(&Vec::from_iter(0..trees as u32))?);
    let (samples, mut chances) = (b.floats::<f32>(n * features, 0.0..1.0)?, b.output::<f32>(n)?);
    let twin =
        Twin::new("forest", n, 256, &[&nodes, &roots, &trees, &samples, &features, &n, &chances]);
    b.race(&[twin], |s| {
        ours::forest(&nodes.ours, &roots.ours, samples.ours.matrix(n, features), &mut chances.ours)
            .launch(s, n)
    })?;
    b.agree::<f32>(&chances, 1e-5)
}

fn varints(b: &Bench) -> Result<()> {
    let n = 200_003usize;
    let numbers = b.integers(n * PAGE_NUMBERS, 0..40_000)?;
    let mut pages = b.output::<u8>(n * PAGE_BYTES)?;
    let twin = Twin::new("varints", n * PAGE_NUMBERS, PAGE_NUMBERS, &[&numbers, &pages]);
    b.race(&[twin], |s| {
        ours::varints(numbers.ours.matrix(n, PAGE_NUMBERS), pages.ours.matrix_mut(n, PAGE_BYTES))
            .launch(s, Shape::blocks(n))
    })?;
    b.agree::<u8>(&pages, 0.0)
}
