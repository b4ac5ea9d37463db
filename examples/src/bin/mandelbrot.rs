//! Draws the Mandelbrot set with a 2-D launch. An argument names the PNG to write.

use std::env;
use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result, ensure};
use kernels::mandelbrot::{Window, escape_time, mandelbrot};
use warpsmith::prelude::*;

const WIDTH: usize = 1200;
const HEIGHT: usize = 900;
const LIMIT: u32 = 200;
const WINDOW: Window = Window { left: -2.3, top: 1.2, step: 2.4 / HEIGHT as f32 };

fn main() -> Result<()> {
    let path = env::args().nth(1).unwrap_or_else(|| "mandelbrot.png".into());

    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    println!("drawing {WIDTH} x {HEIGHT} pixels on {}", device.name());

    let mut picture = stream.zeros(WIDTH * HEIGHT)?;
    mandelbrot(WINDOW, LIMIT, picture.matrix_mut(HEIGHT, WIDTH))
        .launch(&stream, [WIDTH, HEIGHT])?;
    let times = stream.download(&picture)?;

    check(&times)?;
    write_png(&path, &times).with_context(|| format!("cannot write `{path}`"))?;
    println!("wrote {path}");
    Ok(())
}

/// Compares a sample of the pixels with plain Rust. The GPU fuses multiplications with additions,
/// which changes a few pixels on the set's chaotic edge.
fn check(times: &[u32]) -> Result<()> {
    let sample = (0..times.len()).step_by(37);
    let differs = |&i: &usize| times[i] != escape_time(WINDOW, i / WIDTH, i % WIDTH, LIMIT);
    let (checked, different) = (sample.len(), sample.filter(differs).count());
    ensure!(different * 200 <= checked, "{different} of {checked} checked pixels are wrong");
    Ok(())
}

fn write_png(path: &str, times: &[u32]) -> Result<()> {
    let colour = |time: u32| {
        let heat = if time == LIMIT { 0.0 } else { (time as f32 / LIMIT as f32).sqrt() };
        [3.0 * heat * heat, 1.6 * heat, 1.4 * heat.sqrt() * (1.0 - heat)].map(|c| (255.0 * c) as u8)
    };
    let palette: Vec<u8> = (0..=LIMIT).flat_map(colour).collect();
    let pixels: Vec<u8> = times.iter().map(|&time| time as u8).collect();

    let mut png =
        png::Encoder::new(BufWriter::new(File::create(path)?), WIDTH as u32, HEIGHT as u32);
    png.set_color(png::ColorType::Indexed);
    png.set_palette(palette);
    let mut png = png.write_header()?;
    png.write_image_data(&pixels)?;
    Ok(png.finish()?)
}
