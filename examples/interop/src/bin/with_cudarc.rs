//! A dense layer: cuBLAS between two of our kernels, on buffers of both libraries, with no copy.

use anyhow::{Result, ensure};
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use warpsmith::interop::cudarc::SharedStream;
use warpsmith::prelude::*;

const N: usize = 96;

fn main() -> Result<()> {
    let device = interop_examples::cuda_device()?;
    let context = CudaContext::new(device.properties().index)?;
    let shared = SharedStream::from_cudarc(context.new_stream()?)?;
    let (ours, theirs) = (shared.warpsmith(), shared.cudarc());
    let blas = CudaBlas::new(theirs.clone())?;

    let matrix = |period: usize| Vec::from_iter((0..N * N).map(|i| (i % period) as f32 - 4.0));
    let (weights, input) = (matrix(7), matrix(11));
    let mut their_weights = theirs.clone_htod(&weights)?;
    let our_input = ours.upload(&input)?;
    let mut our_output = ours.zeros::<f32>(N * N)?;

    // Our kernel, on cudarc's buffer.
    shared.borrow(|borrower| {
        let weights = borrower.write(their_weights.as_view_mut())?;
        kernels::saxpy(0.5, &our_input, weights).launch(ours, N * N)
    })?;

    // cuBLAS, on our buffers. It is column-major, so the factors swap.
    let n = N as i32;
    let (transa, transb) = (CUBLAS_OP_N, CUBLAS_OP_N);
    let gemm =
        GemmConfig { transa, transb, m: n, n, k: n, alpha: 1.0, lda: n, ldb: n, beta: 0.0, ldc: n };
    shared.lend(|lender| {
        let (input, mut output) = (lender.read(&our_input)?, lender.write(&mut our_output)?);
        // SAFETY: all three are N x N.
        anyhow::Ok(unsafe { blas.gemm(gemm, &input, &their_weights, &mut output) }?)
    })?;

    kernels::relu(&mut our_output).launch(ours, N * N)?;
    let output = ours.download(&our_output)?;

    let expected = (0..N * N).map(|i| {
        let (row, col) = (i / N * N, i % N);
        let terms = (0..N).map(|k| (weights[row + k] + 0.5 * input[row + k]) * input[k * N + col]);
        terms.sum::<f32>().max(0.0)
    });
    ensure!(expected.eq(output.iter().copied()), "the layer's output is wrong");
    println!("the layer's outputs add up to {}", output.iter().sum::<f32>());
    Ok(())
}
