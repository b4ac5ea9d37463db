//! Lets two galaxies collide under gravity, and draws them. An argument names the PNG to write.

use std::env;
use std::f32::consts::TAU;
use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result, ensure};
use kernels::nbody::{Body, accelerate, advance, draw};
use warpsmith::prelude::*;

const DURATION: f32 = 7.0;
const SIDE: usize = 800;
const REACH: f32 = 4.0;

fn main() -> Result<()> {
    let path = env::args().nth(1).unwrap_or_else(|| "nbody.png".into());

    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    let (count, steps) = if device.properties().is_gpu { (30_000, 700) } else { (400, 100) };
    println!("moving {count} bodies through {steps} steps on {}", device.name());

    let (start, start_velocities) = galaxies(count);
    let (mut bodies, mut velocities) = (stream.upload(&start)?, stream.upload(&start_velocities)?);
    let step = DURATION / steps as f32;
    for done in 0..steps {
        accelerate(&bodies, step, &mut velocities).launch(&stream, count)?;
        if done == 0 {
            check_first_step(&start, &start_velocities, step, &stream.download(&velocities)?)?;
        }
        advance(&velocities, step, &mut bodies).launch(&stream, count)?;
    }

    let end_velocities = stream.download(&velocities)?;
    let drift = momentum(&start, &end_velocities) - momentum(&start, &start_velocities);
    ensure!(drift.abs() < 1e-3, "the momentum changed by {drift}");

    let mut light = stream.zeros(SIDE * SIDE)?;
    draw(&bodies, REACH, SIDE, &mut light).launch(&stream, count)?;
    let exposure = 50.0 / (count as f32).sqrt();
    write_png(&path, &stream.download(&light)?, exposure)
        .with_context(|| format!("cannot write `{path}`"))?;
    println!("wrote {path}");
    Ok(())
}

/// Two discs of light stars, each circling a heavy centre, on course to pass close by each other.
fn galaxies(count: usize) -> (Vec<Body>, Vec<[f32; 3]>) {
    let mut rng = fastrand::Rng::with_seed(1);
    let body = |i: usize| {
        let side = if i.is_multiple_of(2) { 1.0 } else { -1.0 };
        let (mass, radius) =
            if i < 2 { (1.0, 0.0) } else { (0.1 / count as f32, 0.2 + 0.8 * rng.f32()) };
        let speed = if i < 2 { 0.0 } else { radius.sqrt().recip() };
        let (sin, cos) = (TAU * rng.f32()).sin_cos();
        let position =
            [2.0 * side + radius * cos, -0.8 * side + radius * sin, 0.05 * radius * rng.f32()];
        (Body { position, mass }, [-0.2 * side - speed * sin, 0.42 * side + speed * cos, 0.0])
    };
    (0..count).map(body).unzip()
}

/// Compares a sample of the new velocities with plain Rust.
fn check_first_step(bodies: &[Body], old: &[[f32; 3]], step: f32, new: &[[f32; 3]]) -> Result<()> {
    for i in (0..bodies.len()).rev().step_by(bodies.len() / 25) {
        let pull = bodies.iter().fold([0.0; 3], |sum, &other| bodies[i].pulled_by(other, sum));
        let is_near = |axis: usize| (old[i][axis] + step * pull[axis] - new[i][axis]).abs() < 1e-4;
        ensure!((0..3).all(is_near), "the velocity of body {i} is wrong");
    }
    Ok(())
}

/// The total along x, which gravity leaves as it is.
fn momentum(bodies: &[Body], velocities: &[[f32; 3]]) -> f64 {
    bodies.iter().zip(velocities).map(|(body, velocity)| f64::from(body.mass * velocity[0])).sum()
}

fn write_png(path: &str, light: &[f32], exposure: f32) -> Result<()> {
    let colour =
        |light: &f32| [0.6, 0.8, 1.6].map(|tint| (255.0 * (tint * exposure * light).tanh()) as u8);
    let pixels: Vec<u8> = light.iter().flat_map(colour).collect();

    let mut png = png::Encoder::new(BufWriter::new(File::create(path)?), SIDE as u32, SIDE as u32);
    png.set_color(png::ColorType::Rgb);
    png.set_compression(png::Compression::Fast);
    let mut png = png.write_header()?;
    png.write_image_data(&pixels)?;
    Ok(png.finish()?)
}
