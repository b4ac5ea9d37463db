//! Kernels that index their inputs with plain `[]`, beside unchecked CUDA C++.

use benches::Result;
use benches::twin::Twins;
use kernels::indexed::{indexed_matmul, indexed_stencil, indexed_transpose};

fn main() -> Result<()> {
    let twins = Twins::open("indexed")?;
    let stream = &twins.stream;
    twins.matmul(
        "matmul",
        ("matmul_naive", [32, 8]),
        |[a, b], c, [rows, depth, cols], shape| {
            indexed_matmul(a, b, depth, c.matrix_mut(rows, cols)).launch(stream, shape)
        },
    )?;
    twins.matrix_map("transpose", "transpose", |input, output, [rows, cols], shape| {
        indexed_transpose(input, output.matrix_mut(cols, rows)).launch(stream, shape)
    })?;
    twins.matrix_map("stencil", "stencil", |old, new, [rows, cols], shape| {
        indexed_stencil(old, new.matrix_mut(rows, cols)).launch(stream, shape)
    })
}
