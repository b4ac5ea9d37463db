//! The data and the launches of the eighth round.

use std::f32::consts::PI;

use anyhow::Result;
use fastrand::Rng;
use first_try_kernels::data::random_u8;
use first_try_kernels::round8::{self as ours, Beam, Charge, GRAPH_NODES, Volume};
use glam::{Vec2, Vec3};
use warpsmith::prelude::*;

use super::twin::Twin;
use super::{Bench, Case};

pub const CASES: [Case; 8] = [
    ("colouring", colouring),
    ("restriction", restriction),
    ("kuwahara", kuwahara),
    ("boris", boris),
    ("floyd_warshall", floyd_warshall),
    ("back_projection", back_projection),
    ("bvh", bvh),
    ("ising", ising),
];

fn colouring(b: &Bench) -> Result<()> {
    let n = 3_000_017usize;
    let (starts, edges) = b.segments(n, 2..=30)?;
    let (targets, old) = (b.integers(edges, 0..n)?, b.integers(n, 0..24)?);
    let mut new = b.output::<u32>(n)?;
    let twin = Twin::new("colouring", n, 256, &[&starts, &targets, &old, &n, &new]);
    b.race(&[twin], |s| {
        ours::colouring(&starts.ours, &targets.ours, &old.ours, &mut new.ours).launch(s, n)
    })?;
    b.agree::<u32>(&new, 0.0)
}

fn restriction(b: &Bench) -> Result<()> {
    let shape @ [depth, height, width] = [241usize, 251, 255];
    let (fine_shape, threads) = (shape.map(|n| 2 * n + 1), [width, height, depth]);
    let fine = b.doubles(fine_shape.iter().product())?;
    let mut coarse = b.output::<f64>(depth * height * width)?;
    let twin =
        Twin::new("restriction", threads, [32, 4, 2], &[&fine, &depth, &height, &width, &coarse]);
    b.race(&[twin], |s| {
        ours::restriction(fine.ours.tensor(fine_shape), coarse.ours.tensor_mut(shape))
            .launch(s, threads)
    })?;
    b.agree::<f64>(&coarse, 1e-12)
}

fn kuwahara(b: &Bench) -> Result<()> {
    let (rows, cols) = (3001usize, 4001usize);
    let image = b.generate::<[u8; 4]>(rows * cols, |s, seed, out| {
        random_u8(seed, 256, out.as_mut_slice().cast::<u8>()?).launch(s, 4 * rows * cols)
    })?;
    let mut painted = b.output::<[u8; 4]>(rows * cols)?;
    let twin = Twin::new("kuwahara", [cols, rows], [32, 8], &[&image, &rows, &cols, &painted]);
    b.race(&[twin], |s| {
        ours::kuwahara(image.ours.matrix(rows, cols), painted.ours.matrix_mut(rows, cols))
            .launch(s, [cols, rows])
    })?;
    b.agree::<u8>(&painted, 0.0)
}

fn boris(b: &Bench) -> Result<()> {
    let (n, steps, dt, electric) = (14_000_029usize, 10usize, 0.02f32, Vec3::new(0.3, -0.2, 0.1));
    let (old, mut new) = (b.floats::<Charge>(n, 0.5..1.5)?, b.output::<Charge>(n)?);
    let twin = Twin::new("boris", n, 256, &[&old, &electric, &dt, &steps, &n, &new]);
    b.race(&[twin], |s| ours::boris(&old.ours, electric, dt, steps, &mut new.ours).launch(s, n))?;
    b.agree::<f32>(&new, 1e-4)
}

fn floyd_warshall(b: &Bench) -> Result<()> {
    let n = 30_011usize;
    let (shape, len) = ([n, GRAPH_NODES, GRAPH_NODES], n * GRAPH_NODES * GRAPH_NODES);
    let (lengths, mut distances) = (b.floats::<f32>(len, 1.0..100.0)?, b.output::<f32>(len)?);
    let (threads, block) = ([GRAPH_NODES, 8, n], [GRAPH_NODES, 8, 1]);
    let twin = Twin::new("floyd_warshall", threads, block, &[&lengths, &distances]);
    b.race(&[twin], |s| {
        ours::floyd_warshall(lengths.ours.tensor(shape), distances.ours.tensor_mut(shape))
            .launch(s, Shape::blocks([1, 1, n]))
    })?;
    b.agree::<f32>(&distances, 0.0)
}

fn back_projection(b: &Bench) -> Result<()> {
    let (rows, cols, views, bins) = (1101usize, 1201usize, 360usize, 1651usize);
    let directions = (0..views).map(|view| Vec2::from_angle(PI * view as f32 / views as f32));
    let directions = b.upload(&Vec::from_iter(directions))?;
    let sinogram = b.floats::<f32>(views * bins, 0.0..1.0)?;
    let mut image = b.output::<f32>(rows * cols)?;
    let twin = Twin::new(
        "back_projection",
        [cols, rows],
        [32, 8],
        &[&sinogram, &directions, &views, &bins, &rows, &cols, &image],
    );
    b.race(&[twin], |s| {
        let image = image.ours.matrix_mut(rows, cols);
        ours::back_projection(sinogram.ours.matrix(views, bins), &directions.ours, image)
            .launch(s, [cols, rows])
    })?;
    b.agree::<f32>(&image, 1e-4)
}

/// Random triangles, and a hierarchy of boxes around them.
struct Scene {
    volumes: Vec<Volume>,
    triangles: Vec<[Vec3; 3]>,
    rng: Rng,
}

impl Scene {
    /// Fills a box with a subtree that halves it `depth` times, and gives the subtree's top.
    fn fill(&mut self, corner: Vec3, mut size: Vec3, depth: u16) -> Volume {
        if depth == 0 {
            let (first, count) = (self.triangles.len() as u32, self.rng.u16(1..=4));
            let (mut low, mut high) = (Vec3::MAX, Vec3::MIN);
            for _ in 0..count {
                self.triangles.push([(); 3].map(|()| {
                    let point = corner + size * Vec3::from([(); 3].map(|()| self.rng.f32()));
                    (low, high) = (low.min(point), high.max(point));
                    point
                }));
            }
            return Volume { low, first, high, count, axis: 0 };
        }
        let (first, axis) = (self.volumes.len(), depth % 3);
        let step = 0.5 * size * Vec3::AXES[usize::from(axis)];
        size -= step;
        self.volumes.extend([Volume::default(); 2]);
        let [a, b] = [corner, corner + step].map(|corner| self.fill(corner, size, depth - 1));
        (self.volumes[first], self.volumes[first + 1]) = (a, b);
        let (low, high) = (a.low.min(b.low), a.high.max(b.high));
        Volume { low, first: first as u32, high, count: 0, axis }
    }
}

fn bvh(b: &Bench) -> Result<()> {
    let (n, far, depth) = (700_001usize, 100f32, 14);
    let mut scene = Scene { volumes: vec![Volume::default()], triangles: Vec::new(), rng: b.rng() };
    scene.volumes[0] = scene.fill(Vec3::NEG_ONE, Vec3::splat(2.0), depth);
    let (volumes, triangles) = (b.upload(&scene.volumes)?, b.upload(&scene.triangles)?);
    let (beams, mut distances) = (b.floats::<Beam>(n, -1.0..1.0)?, b.output::<f32>(n)?);
    let twin = Twin::new("bvh", n, 128, &[&volumes, &triangles, &beams, &far, &n, &distances]);
    b.race(&[twin], |s| {
        ours::bvh(&volumes.ours, &triangles.ours, &beams.ours, far, &mut distances.ours)
            .launch(s, n)
    })?;
    b.mostly_agree::<f32>(&distances, 1e-4, 1e-3)
}

fn ising(b: &Bench) -> Result<()> {
    let (rows, cols, temperature, seed) = (7002usize, 9002usize, 2.5, b.rng().u32(..));
    // The cast saturates, so a flip that costs no energy is certain.
    let chance = |alike: f64| ((8.0 - 4.0 * alike) / temperature).exp();
    let odds = [0.0, 1.0, 2.0, 3.0, 4.0].map(|alike| (chance(alike) * f64::from(u32::MAX)) as u32);
    let (odds, mut spins, threads) = (b.upload(&odds)?, b.bytes(rows * cols, 2)?, [cols / 2, rows]);
    let twins = [0usize, 1].map(|colour| {
        Twin::new("ising", threads, [32, 8], &[&odds, &seed, &rows, &cols, &colour, &spins])
    });
    b.race(&twins, |s| {
        (0..2).try_for_each(|colour| {
            let spins = spins.ours.matrix_mut(rows, cols).checkerboard(colour);
            ours::ising(&odds.ours, seed, rows, cols, spins).launch(s, threads)
        })
    })?;
    b.agree::<u8>(&spins, 0.0)
}
