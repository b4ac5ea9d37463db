//! Causal attention with grouped queries on tensor cores, compared with plain Rust in `f64`.

use warpsmith::device::bf16;
use warpsmith::prelude::*;

const HEADS: usize = 2;
const LEN: usize = 150;
const QUERIES: usize = 128;

fn main() -> warpsmith::Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    run::<64, 64>(&stream)?;
    run::<128, 32>(&stream)
}

fn run<const SIZE: usize, const KEYS: usize>(stream: &Stream) -> warpsmith::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let [q, k, v] = [HEADS, 1, 1].map(|heads| {
        Vec::from_iter((0..heads * LEN * SIZE).map(|_| bf16::from_f32(4.0 * rng.f32() - 2.0)))
    });

    let (queries, keys, values) = (stream.upload(&q)?, stream.upload(&k)?, stream.upload(&v)?);
    let mut out = stream.zeros(q.len())?;
    let (shape, key_shape) = ([1, HEADS, LEN, SIZE], [1, 1, LEN, SIZE]);
    kernels::attention::<SIZE, QUERIES, KEYS>(
        queries.tensor(shape),
        keys.tensor(key_shape),
        values.tensor(key_shape),
        true,
        out.tensor_mut(shape),
    )
    .launch(stream, Shape::blocks(HEADS * LEN.div_ceil(QUERIES)))?;
    let out = stream.download(&out)?;

    let mut worst = 0.0;
    for (row, (query, got)) in q.chunks(SIZE).zip(out.chunks(SIZE)).enumerate() {
        let seen = (row % LEN + 1) * SIZE;
        for (got, wanted) in got.iter().zip(attend::<SIZE>(query, &k[..seen], &v[..seen])) {
            let error = (got.to_f64() - wanted).abs();
            assert!(error < 0.02, "row {row} has {got} in place of {wanted}");
            worst = error.max(worst);
        }
    }
    println!(
        "{LEN} queries of {SIZE} on {}, all within {worst:.4} of `f64`",
        stream.device().name()
    );
    Ok(())
}

fn attend<const SIZE: usize>(query: &[bf16], keys: &[bf16], values: &[bf16]) -> [f64; SIZE] {
    let (mut sums, mut total) = ([0.0; SIZE], 0.0);
    for (key, value) in keys.chunks(SIZE).zip(values.chunks(SIZE)) {
        let score: f64 = query.iter().zip(key).map(|(q, k)| q.to_f64() * k.to_f64()).sum();
        let weight = (score / (SIZE as f64).sqrt()).exp();
        sums.iter_mut().zip(value).for_each(|(sum, value)| *sum += weight * value.to_f64());
        total += weight;
    }
    sums.map(|sum| sum / total)
}

/// Without them the kernel is as right, and half as fast.
#[test]
fn the_stages_are_loaded_by_producer_warps() {
    let image = warpsmith_image::Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let producers = Vec::from_iter(image.kernels.iter().map(|kernel| kernel.has_producers));
    assert_eq!(producers, [true; 2]);
}
