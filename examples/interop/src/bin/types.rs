//! ndarray's, glam's, half's and bytemuck's types go up and down as they are.

use anyhow::{Result, ensure};
use bytemuck::TransparentWrapper;
use glam::{Mat4, Vec3};
use half::f16;
use ndarray::{array, s};
use warpsmith::PlainPod;
use warpsmith::interop::ndarray::Arrays;
use warpsmith::prelude::*;

fn main() -> Result<()> {
    let stream = interop_examples::device()?.stream()?;

    let table = array![[1.0, -2.0, 3.0], [-4.0, 5.0, -6.0]];
    let mut corners = stream.upload_array(&table.slice(s![.., ..;2]))?;
    kernels::relu(&mut corners).launch(&stream, 4)?;
    let corners = stream.download_array(&corners, (2, 2))?;
    println!("ndarray:\n{corners}");
    ensure!(corners == array![[1.0, 3.0], [0.0, 0.0]]);

    let motion = Mat4::from_translation(Vec3::Z) * Mat4::from_scale(Vec3::new(2.0, 3.0, 4.0));
    let mut points = stream.upload(&[Vec3::X, Vec3::ONE])?;
    kernels::types::transform(motion, &mut points).launch(&stream, 2)?;
    let points = stream.download(&points)?;
    println!("glam: {points:?}");
    ensure!(points == [Vec3::new(2.0, 0.0, 1.0), Vec3::new(2.0, 3.0, 5.0)]);

    // Any `Pod` will do, such as an image crate's pixel type.
    let pixels = stream.upload(PlainPod::wrap_slice(&[[10, 20, 30, 255], [255, 255, 255, 0]]))?;
    let mut grey = stream.zeros::<f16>(2)?;
    kernels::types::brightness(&pixels, &mut grey).launch(&stream, 2)?;
    let grey = stream.download(&grey)?;
    println!("bytemuck to half: {grey:?}");
    ensure!(grey == [20.0, 255.0].map(f16::from_f32));
    Ok(())
}
