//! The hardware wrappers. `mma` is tested through tiles.

use kernels::hardware::{
    add_column, architecture, multiply_in_pair, pass_round, reverse_and_count, reverse_runs,
};
use warpsmith::cuda::TensorMap;
use warpsmith::library::f16;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Feature, Result};

/// Whether this suite's image has `feature` on the device.
fn has(stream: &Stream, feature: Feature) -> Result<bool> {
    stream.device().has_feature(&architecture(&mut stream.zeros(0)?), feature)
}

fn need(stream: &Stream, feature: Feature) -> Result<()> {
    if !has(stream, feature)? {
        harness::skip(format!("needs {feature:?}"));
    }
    Ok(())
}

#[harness::test]
fn loading_picks_the_best_architecture(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(1)?;
    architecture(&mut out).launch(stream, 1)?;
    let expected = match stream.device().properties().compute_capability {
        Some((9, 0)) => [90, 1],
        Some(_) => [75, 0],
        None => [0, 0],
    };
    assert_eq!(stream.download(&out)?, [expected]);
    assert_eq!(has(stream, Feature::Warpgroup)?, expected[1] == 1);
    Ok(())
}

// Besides the panic, memcheck counts all 16 bytes of a `cp.async` that is told to read fewer.
#[harness::test(only(Cuda, Cpu), faults)]
fn async_copies_fill_with_zeros_and_refuse_misalignment(stream: &Stream) -> Result<()> {
    if harness::kind() == harness::Kind::Cuda {
        need(stream, Feature::AsyncCopy)?;
    }
    let (x, mut out) = (stream.upload(&Vec::from_iter(1..=102))?, stream.zeros(32)?);
    reverse_runs(&x, &mut out).launch(stream, 32)?;
    let run = |i: u32| [1, 2, 3, 4].map(|j| Some(4 * i + j).filter(|&x| x <= 102).unwrap_or(0));
    assert_eq!(stream.download(&out)?, Vec::from_iter((0..32).rev().map(run)));

    reverse_runs(x.slice(1..)?, &mut out).launch(stream, 32)?;
    let error = stream.synchronize().unwrap_err();
    assert!(error.to_string().contains("source of `cp.async` is misaligned"), "{error}");
    Ok(())
}

#[harness::test(only(Cuda))]
fn tiles_are_clipped_to_their_matrix(stream: &Stream) -> Result<()> {
    fn check<const COLS: usize>(stream: &Stream) -> Result<()> {
        let x = stream.upload(&Vec::from_iter((0..6 * 12).map(|i| 1000 * i)))?;
        let mut out = stream.filled(8 * 20, 7)?;
        let (from, to) = (x.matrix(6, 11).stride(12), out.matrix_mut(7, 12).stride(20));
        // SAFETY: there is one block.
        unsafe { add_column::<COLS>(TensorMap::new(from)?, TensorMap::new(to)?) }
            .launch(stream, 32)?;
        let expected = (0..8 * 20).map(|i| match (i / 20, i % 20) {
            (row @ ..6, col @ ..11) => 1000 * (12 * row + col) + col,
            (..7, col @ ..12) => col,
            _ => 7,
        });
        assert_eq!(stream.download(&out)?, Vec::from_iter(expected));

        let ragged = TensorMap::new(out.matrix_mut(7, 13).stride(20))?;
        // SAFETY: as above.
        let refused =
            unsafe { add_column::<COLS>(TensorMap::new(from)?, ragged) }.launch(stream, 32);
        assert!(refused.is_err_and(|error| error.to_string().contains("stores 16 at a time")));
        Ok(())
    }
    need(stream, Feature::Tma)?;
    check::<32>(stream)?;
    check::<16>(stream)
}

#[harness::test]
fn a_tensor_map_refuses_what_the_hardware_cannot_take(stream: &Stream) -> Result<()> {
    let x = stream.zeros::<u32>(60)?;
    let refusal = |matrix| TensorMap::<_, 8, 16>::new(matrix).err().map(|error| error.kind());
    for matrix in [x.matrix(6, 10), x.matrix(8, 8), x.slice(1..17)?.matrix(4, 4)] {
        assert_eq!(refusal(matrix), Some(ErrorKind::InvalidInput));
    }
    let is_recent = stream.device().properties().compute_capability >= Some((9, 0));
    assert_eq!(refusal(x.matrix(5, 12)), (!is_recent).then_some(ErrorKind::Unsupported));
    Ok(())
}

#[harness::test(only(Cuda))]
fn a_cluster_shares_its_memory(stream: &Stream) -> Result<()> {
    need(stream, Feature::Cluster)?;
    let mut out = stream.zeros(8)?;
    pass_round(&mut out).launch(stream, 8)?;
    assert_eq!(stream.download(&out)?, [1, 2, 3, 0, 5, 6, 7, 4]);
    Ok(())
}

#[harness::test(only(Cuda))]
fn warpgroups_multiply_a_tile_that_is_multicast(stream: &Stream) -> Result<()> {
    need(stream, Feature::Warpgroup)?;
    let at = |row: usize, col: usize| ((row * row + 3 * col + row * col) % 7) as f32 - 3.0;
    let values = Vec::from_iter((0..128 * 64).map(|i| f16::from_f32(at(i / 64, i % 64))));
    let (x, mut out) = (stream.upload(&values)?, stream.zeros(256)?);
    let (a, b) = (TensorMap::new(x.matrix(128, 64))?, TensorMap::new(x.matrix(64, 64))?);
    // SAFETY: 256 threads are two blocks.
    unsafe { multiply_in_pair(a, b, &mut out) }.launch(stream, 256)?;
    for (rank, sums) in stream.download(&out)?.into_iter().enumerate() {
        let (top, left) = (rank / 32 * 16 + rank % 32 / 4, rank % 4 * 2);
        let sum = |row, col| (0..64).map(|k| at(row, k) * at(k, col)).sum::<f32>();
        assert_eq!(
            sums,
            std::array::from_fn(|i| sum(top + i / 2 % 2 * 8, left + i / 4 * 8 + i % 2))
        );
    }
    Ok(())
}

#[harness::test]
fn launches_that_overlap_keep_their_order(stream: &Stream) -> Result<()> {
    /// Adds 4 to each of `x`, with a copy among the launches.
    fn round(on: &impl Enqueue, dawdle: u32, [x, y, z]: &mut [DeviceBuffer<u32>; 3]) -> Result<()> {
        let len = x.len();
        reverse_and_count(&*x, dawdle, &mut *y).launch(on, len)?;
        reverse_and_count(&*y, dawdle, &mut *x).launch(on, len)?;
        reverse_and_count(&*x, dawdle, &mut *y).launch(on, len)?;
        on.copy(&*y, &mut *z)?;
        reverse_and_count(&*z, dawdle, x).launch(on, len)
    }
    let (len, dawdle, rounds) = match harness::kind() {
        harness::Kind::Cuda => (8192, 20_000, 20),
        _ => (128, 1, 2),
    };
    let numbers = stream.upload(&Vec::from_iter(0..len))?;
    let mut buffers = [numbers, stream.zeros(len as usize)?, stream.zeros(len as usize)?];
    let (mut sequence, ()) = stream.record(|on| round(on, dawdle, &mut buffers))?;
    for _ in 0..rounds {
        round(stream, dawdle, &mut buffers)?;
        sequence.replay(stream)?;
    }
    assert_eq!(stream.download(&buffers[0])?, Vec::from_iter(8 * rounds..8 * rounds + len));
    Ok(())
}
