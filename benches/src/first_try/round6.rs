//! The data and the launches of the sixth round.

use std::iter;

use anyhow::Result;
use first_try_kernels::data::{random_u8, random_u32};
use first_try_kernels::round6::{self as ours, CAPACITIES, Escape, Item, SIGNAL_LEN, Vertex};
use glam::Mat4;
use warpsmith::prelude::*;

use super::twin::Twin;
use super::{Bench, Case};

pub const CASES: [Case; 8] = [
    ("sddmm", sddmm),
    ("seismic", seismic),
    ("demosaic", demosaic),
    ("skinning", skinning),
    ("knapsack", knapsack),
    ("parse_csv", parse_csv),
    ("photons", photons),
    ("wavelet", wavelet),
];

fn sddmm(b: &Bench) -> Result<()> {
    let (side, features, mut rng) = (100_003usize, 128usize, b.rng());
    let rows = (0..side as u32).flat_map(|row| iter::repeat_n(row, rng.usize(4..=36)));
    let rows = b.upload(&Vec::from_iter(rows))?;
    let n = rows.ours.len();
    let (cols, values) = (b.integers(n, 0..side)?, b.floats::<f32>(n, -1.0..1.0)?);
    let left = b.floats::<f32>(side * features, -1.0..1.0)?;
    let right = b.floats::<f32>(side * features, -1.0..1.0)?;
    let mut products = b.output::<f32>(n)?;
    let twin = Twin::new(
        "sddmm",
        32 * n,
        256,
        &[&rows, &cols, &values, &left, &right, &features, &n, &products],
    );
    b.race(&[twin], |s| {
        let (left, right) = (left.ours.matrix(side, features), right.ours.matrix(side, features));
        ours::sddmm(&rows.ours, &cols.ours, &values.ours, left, right, &mut products.ours)
            .launch(s, 32 * n)
    })?;
    b.agree::<f32>(&products, 2e-5)
}

fn seismic(b: &Bench) -> Result<()> {
    let shape @ [depth, height, width] = [331usize, 350, 380];
    let n = depth * height * width;
    let (before, now) = (b.floats::<f32>(n, -1.0..1.0)?, b.floats::<f32>(n, -1.0..1.0)?);
    let (speeds, mut next) = (b.floats::<f32>(n, 0.1..0.4)?, b.output::<f32>(n)?);
    let twin = Twin::new(
        "seismic",
        [width, height, depth],
        [32, 4, 4],
        &[&before, &now, &speeds, &depth, &height, &width, &next],
    );
    b.race(&[twin], |s| {
        let [before, now, speeds] = [&before, &now, &speeds].map(|pair| pair.ours.tensor(shape));
        ours::seismic(before, now, speeds, next.ours.tensor_mut(shape))
            .launch(s, [width, height, depth])
    })?;
    b.agree::<f32>(&next, 1e-5)
}

fn demosaic(b: &Bench) -> Result<()> {
    let (rows, cols) = (6336usize, 9504usize);
    let (mosaic, mut image) = (b.bytes(rows * cols, 256)?, b.output::<[u8; 4]>(rows * cols)?);
    let twin = Twin::new("demosaic", [cols, rows], [32, 8], &[&mosaic, &rows, &cols, &image]);
    b.race(&[twin], |s| {
        ours::demosaic(mosaic.ours.matrix(rows, cols), image.ours.matrix_mut(rows, cols))
            .launch(s, [cols, rows])
    })?;
    b.agree::<u8>(&image, 0.0)
}

fn skinning(b: &Bench) -> Result<()> {
    let (n, skeleton) = (8_000_009usize, 60);
    // All the numbers are positive, so no normal comes near to zero.
    let bones = b.floats::<Mat4>(skeleton as usize, 0.1..1.0)?;
    let (vertices, weights) =
        (b.floats::<Vertex>(n, 0.1..1.0)?, b.floats::<[f32; 4]>(n, 0.1..0.4)?);
    let joints = b.generate::<[u8; 4]>(n, |s, seed, out| {
        random_u8(seed, skeleton, out.as_mut_slice().cast::<u8>()?).launch(s, 4 * n)
    })?;
    let mut posed = b.output::<Vertex>(n)?;
    let twin = Twin::new("skinning", n, 256, &[&bones, &vertices, &joints, &weights, &n, &posed]);
    b.race(&[twin], |s| {
        ours::skinning(&bones.ours, &vertices.ours, &joints.ours, &weights.ours, &mut posed.ours)
            .launch(s, n)
    })?;
    b.agree::<f32>(&posed, 1e-5)
}

fn knapsack(b: &Bench) -> Result<()> {
    let (n, count, mut rng) = (8009usize, 101usize, b.rng());
    let item = |_| Item { weight: rng.u32(1..64), value: rng.u32(1..1000) };
    let items = b.upload(&Vec::from_iter((0..n * count).map(item)))?;
    let mut worths = b.output::<u32>(n * CAPACITIES)?;
    let twin = Twin::new("knapsack", n * 256, 256, &[&items, &count, &worths]);
    b.race(&[twin], |s| {
        ours::knapsack(items.ours.matrix(n, count), worths.ours.matrix_mut(n, CAPACITIES))
            .launch(s, Shape::blocks(n))
    })?;
    b.agree::<u32>(&worths, 0.0)
}

fn parse_csv(b: &Bench) -> Result<()> {
    let (distinct, copies, cols, missing) = (30_011, 50, 8usize, -1e9f32);
    let mut rng = b.rng();
    let mut field = |_| match rng.u32(..40) {
        0 => String::new(),
        1 => "n/a".into(),
        _ => format!("{:.*}", rng.usize(..=3), rng.f64() * 2400.0 - 400.0),
    };
    // Formatting every line would take the host too long, so the text repeats.
    let line = |_| Vec::from_iter((0..cols).map(&mut field)).join(",") + "\n";
    let (lines, n) = (Vec::from_iter((0..distinct).map(line)), distinct * copies);
    let mut starts = vec![0u32];
    for (i, line) in lines.iter().cycle().take(n).enumerate() {
        starts.push(starts[i] + line.len() as u32);
    }
    let (text, starts) = (b.upload(lines.concat().repeat(copies).as_bytes())?, b.upload(&starts)?);
    let mut table = b.output::<f32>(n * cols)?;
    let twin = Twin::new("parse_csv", n, 256, &[&text, &starts, &missing, &n, &cols, &table]);
    b.race(&[twin], |s| {
        ours::parse_csv(&text.ours, &starts.ours, missing, table.ours.matrix_mut(n, cols))
            .launch(s, n)
    })?;
    b.agree::<f32>(&table, 1e-6)
}

fn photons(b: &Bench) -> Result<()> {
    let (n, collisions) = (2_000_003usize, 64usize);
    let (thickness, albedo, g) = (10.0f32, 0.95f32, 0.8f32);
    let seeds = b.generate::<[u32; 4]>(n, |s, seed, out| {
        random_u32(seed, 1, u32::MAX, out.as_mut_slice().cast::<u32>()?).launch(s, 4 * n)
    })?;
    let mut escapes = b.output::<Escape>(n)?;
    let twin =
        Twin::new("photons", n, 256, &[&seeds, &thickness, &albedo, &g, &collisions, &n, &escapes]);
    b.race(&[twin], |s| {
        ours::photons(&seeds.ours, thickness, albedo, g, collisions, &mut escapes.ours).launch(s, n)
    })?;
    // Rounding decides whether a packet that stops at a face has left.
    b.mostly_agree::<f32>(&escapes, 1e-5, 1e-3)
}

fn wavelet(b: &Bench) -> Result<()> {
    let (n, levels) = (100_003usize, 5usize);
    let signals = b.floats::<f32>(n * SIGNAL_LEN, -1.0..1.0)?;
    let mut transforms = b.output::<f32>(n * SIGNAL_LEN)?;
    let twin = Twin::new("wavelet", n * 128, 128, &[&signals, &levels, &transforms]);
    b.race(&[twin], |s| {
        let transforms = transforms.ours.matrix_mut(n, SIGNAL_LEN);
        ours::wavelet(signals.ours.matrix(n, SIGNAL_LEN), levels, transforms)
            .launch(s, Shape::blocks(n))
    })?;
    b.agree::<f32>(&transforms, 1e-5)
}
