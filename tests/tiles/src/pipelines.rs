use kernels::pipelines::*;
use warpsmith::Result;
use warpsmith::prelude::*;

const ROWS: usize = 65;

fn sums(stream: &Stream, x: &[u32], limit: usize, shared_bytes: usize) -> Result<Vec<u32>> {
    let (input, mut out) = (stream.upload(x)?, stream.zeros(ROWS * 8)?);
    weighted_sums(input.tensor([ROWS, x.len() / ROWS]), limit as u32, out.tensor_mut([ROWS, 8]))
        .launch(stream, Shape::blocks(1).shared_bytes(shared_bytes))?;
    stream.download(&out)
}

/// The block's second pipeline follows one that ended, or one that was dropped while it was loading.
#[harness::test]
fn stages_come_in_order_however_many_fit(stream: &Stream) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let most = stream.device().properties().max_shared_bytes as usize / STAGE_BYTES - 1;
    for stages in [0, 1, 2, 3, 4].into_iter().filter(|&stages| stages <= most) {
        for (cols, limit) in [(0, 9), (8, 9), (60, 9), (61, 9), (64, 2)] {
            let x = Vec::from_iter((0..ROWS * cols).map(|_| rng.u32(..1000)));
            let wanted = (0..ROWS * 8).map(|i| {
                let terms = x[i / 8 * cols..][..cols].iter().skip(i % 8).step_by(8).take(limit);
                terms.zip(1..).map(|(x, number)| x * number).sum::<u32>()
            });
            let got = sums(stream, &x, limit, stages * STAGE_BYTES)?;
            assert_eq!(got, Vec::from_iter(wanted), "{stages} stages, {cols} columns");
        }
    }
    Ok(())
}

#[harness::test(faults)]
fn too_little_shared_memory_names_both_sizes(stream: &Stream) {
    let error = sums(stream, &[0; ROWS], 1, 4096).unwrap_err().to_string();
    assert!(error.contains("need 8192 bytes") && error.contains("has 4096"), "{error}");
}

#[harness::test]
fn tf32_cuts_its_factors_off(stream: &Stream) -> Result<()> {
    let (m, n, k) = (20, 33, 100);
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [m * k, n * k].map(|len| Vec::from_iter((0..len).map(|_| rng.f32())));
    let (left, right, mut c) = (stream.upload(&a)?, stream.upload(&b)?, stream.zeros(m * n)?);
    matmul_tf32(left.tensor([m, k]), right.tensor([k, n]).strides([1, k]), c.tensor_mut([m, n]))
        .launch(stream, Shape::blocks(2))?;
    let cut = |x: &f32| f64::from(f32::from_bits(x.to_bits() >> 13 << 13));
    for (i, got) in stream.download(&c)?.into_iter().enumerate() {
        let terms = a[i / n * k..][..k].iter().zip(&b[i % n * k..]).map(|(a, b)| cut(a) * cut(b));
        // Rounding them would be off by 7e-4.
        let ratio = f64::from(got) / terms.sum::<f64>();
        assert!((ratio - 1.0).abs() < 1e-5, "element {i} is {ratio} times what it should be");
    }
    Ok(())
}

const GUARD: u32 = 7;

/// Gives what it stored and what it should have, in rows that are `pitch` apart.
fn streamed(
    on: &Stream,
    shape @ [planes, rows, cols]: [usize; 3],
    [pitch, shift, stages]: [usize; 3],
    [scaled_rows, limit]: [usize; 2],
) -> Result<[Vec<u32>; 2]> {
    let (len, strides) = (planes * rows * pitch, [rows * pitch, pitch, 1]);
    let x = on.upload(&Vec::from_iter(0..len as u32))?;
    let scales = on.upload(&Vec::from_iter(1..=scaled_rows as u32))?;
    let mut out = on.filled(len, GUARD)?;
    let bytes = (STREAM_BYTES * (1 + stages))
        .min(on.device().properties().max_shared_bytes as usize - 1024);
    let (x, to) = (x.tensor(shape).strides(strides), out.tensor_mut(shape).strides(strides));
    stream(x, shift, &scales, limit, to)
        .launch(on, Shape::blocks(2).shared_bytes(bytes / 1024 * 1024))?;
    let wanted = (0..len).map(|i| match (i / pitch % rows, i % pitch) {
        (_, col) if col >= cols => GUARD,
        (row, col) => {
            let rest = (col + shift..cols).step_by(32).map(|other| i - col + other);
            ((row + 1) * (i - row % 128 / 8 * 8 * pitch + rest.sum::<usize>())) as u32
        }
    });
    Ok([on.download(&out)?, wanted.collect()])
}

/// TMA can load and store the first; load the second; and neither the third nor, with its shift, the last.
#[harness::test]
fn pipelines_and_stores_follow_each_other(on: &Stream) -> Result<()> {
    let is_large = harness::kind() == harness::Kind::Cuda;
    for stages in if is_large { 1..7 } else { 2..3 } {
        let (planes, rows, cols) = if is_large { (2, 600, 296) } else { (1, 260, 36) };
        for (cols, pitch, shift) in
            [(cols, cols + 4, 4), (cols - 1, cols, 0), (cols, cols + 1, 0), (cols, cols, 1)]
        {
            let all = [rows, usize::MAX];
            let [got, wanted] = streamed(on, [planes, rows, cols], [pitch, shift, stages], all)?;
            assert!(
                got == wanted,
                "{stages} stages, {cols} columns of {pitch}, shifted by {shift}"
            );
        }
    }
    Ok(())
}

/// A load that landed after its block had ended would spoil the next launch, or fail the device.
#[harness::test(faults)]
fn a_block_may_leave_or_panic_while_it_loads_and_stores(on: &Stream) -> Result<()> {
    let (shape, sizes) = ([2, 130, 64], [64, 0, 4]);
    let [got, wanted] = streamed(on, shape, sizes, [130, 1])?;
    assert!(got[..32] == wanted[..32] && got[32..64] == [GUARD; 32]);
    // Only the first warp, only the last warp, and all.
    for scaled_rows in [129, 127, 0] {
        let error = streamed(on, shape, sizes, [scaled_rows, usize::MAX]).unwrap_err().to_string();
        assert!(error.contains(&format!("the len is {scaled_rows} but")), "{error}");
        let [got, wanted] = streamed(on, shape, sizes, [130, usize::MAX])?;
        assert!(got == wanted);
    }
    Ok(())
}
