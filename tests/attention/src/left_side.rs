//! ptxas may overwrite a product's left side with another of its shape, unless the compiler prevents it.

use warpsmith::Result;
use warpsmith::device::bf16;
use warpsmith::prelude::*;

#[warpsmith::gpu]
mod kernels {
    use warpsmith::device::bf16;
    use warpsmith::device::tile::{Memory, Patches, Tile};

    /// Adds up `2 a b b` over the squares `b`.
    #[kernel(tile_rows = 64)]
    pub fn chain(
        a: Tensor<bf16, 2>,
        b: Tensor<bf16, 2>,
        out: DisjointTensor<f32, 2, Patches<64, 64>>,
    ) {
        let mut memory = Memory::take();
        for (corner, mut out) in out {
            let a = (a.patch::<64, 64>(corner).load().cast::<f32>() * 2.0).cast::<bf16>();
            let loads = (0..b.shape()[0]).step_by(64).map(|row| b.patch::<64, 64>([row, 0]));
            let (mut stages, mut sums) = (memory.pipeline(2, loads), Tile::zeros());
            while let Some(b) = stages.next() {
                sums.add_product(Tile::product(a, b.t()).cast::<bf16>(), b);
            }
            out.store(sums);
        }
    }
}

#[harness::test]
fn a_left_side_lasts_through_a_loop(stream: &Stream) -> Result<()> {
    let (a, b) = (stream.filled(64 * 64, bf16::ONE)?, stream.filled(3 * 64 * 64, bf16::ONE)?);
    let mut out = stream.zeros(64 * 64)?;
    kernels::chain(a.tensor([64, 64]), b.tensor([192, 64]), out.tensor_mut([64, 64]))
        .launch(stream, Shape::blocks(1))?;
    assert_eq!(stream.download(&out)?, [3.0 * 2.0 * 64.0 * 64.0; 64 * 64]);
    Ok(())
}
