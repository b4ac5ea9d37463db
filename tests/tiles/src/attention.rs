//! The example's kernel against `f64`.

use kernels::attention::attention;
use warpsmith::Result;
use warpsmith::device::bf16;
use warpsmith::prelude::*;

const SIZE: usize = 64;

/// The tensors lie as `[batch, position, head, SIZE]`, as a projection leaves them.
fn check(
    stream: &Stream,
    batches: usize,
    q: [usize; 2],
    k: [usize; 2],
    is_causal: bool,
) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed((q[1] * k[1]) as u64);
    let mut tensor = |[heads, len]: [usize; 2], range: f32| {
        let values = (0..batches * heads * len * SIZE).map(|_| range * (2.0 * rng.f32() - 1.0));
        let strides = [len * heads * SIZE, SIZE, heads * SIZE, 1];
        (Vec::from_iter(values.map(bf16::from_f32)), [batches, heads, len, SIZE], strides)
    };
    let (([heads, queries], [key_heads, keys]), all) =
        ((q, k), [tensor(q, 4.0), tensor(k, 4.0), tensor(k, 1.0)]);
    let buffers = all.iter().map(|it| stream.upload(&it.0)).collect::<Result<Vec<_>>>()?;
    let view = |i: usize| buffers[i].tensor(all[i].1).strides(all[i].2);
    let mut out = stream.filled(all[0].0.len(), bf16::NAN)?;
    attention::<SIZE, 128, 64>(view(0), view(1), view(2), is_causal, out.tensor_mut(all[0].1))
        .launch(stream, Shape::blocks(2))?;

    let row = |i: usize, index: [usize; 3]| {
        let start: usize = index.iter().zip(all[i].2).map(|(index, stride)| index * stride).sum();
        all[i].0[start..][..SIZE].iter().map(|x| x.to_f64())
    };
    for (i, got) in stream.download(&out)?.chunks(SIZE).enumerate() {
        let index @ [batch, head, query] = [i / queries / heads, i / queries % heads, i % queries];
        let (mut sums, mut total) = ([0.0; SIZE], f64::MIN_POSITIVE);
        for key in (0..keys).filter(|key| !is_causal || key + queries <= query + keys) {
            let at = [batch, head * key_heads / heads, key];
            let score: f64 = row(0, index).zip(row(1, at)).map(|(q, k)| q * k).sum();
            let weight = (score / (SIZE as f64).sqrt()).exp();
            sums.iter_mut().zip(row(2, at)).for_each(|(sum, value)| *sum += weight * value);
            total += weight;
        }
        // The values are below 1, and the weights and the result are each rounded once.
        for (got, wanted) in got.iter().zip(sums.map(|sum| sum / total)) {
            let error = (got.to_f64() - wanted).abs();
            assert!(error <= 1.5 / 256.0, "{index:?} has {got} in place of {wanted}");
        }
    }
    Ok(())
}

#[harness::test]
fn grouped_heads_at_ragged_lengths(stream: &Stream) -> Result<()> {
    check(stream, 2, [2, 3], [1, 5], false)
}

#[harness::test]
fn causal_over_a_longer_cache(stream: &Stream) -> Result<()> {
    check(stream, 1, [1, 70], [1, 200], true)
}

#[harness::test]
fn queries_that_see_no_key_give_zeros(stream: &Stream) -> Result<()> {
    check(stream, 1, [1, 150], [1, 10], true)
}
