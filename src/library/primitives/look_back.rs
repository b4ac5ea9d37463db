//! The launches of a kernel in which each block needs the total of those before it.

use warpsmith_kernels::primitives::look_back::{
    LookBack, Stage, combine_level, levels, tree_words,
};

use super::status::with_status;
use crate::{AnyBits, Closure, DeviceBuffer, Enqueue, Result, Shape};

/// Calls `launch` for each stage that this device needs. The kernel's `blocks` combine totals of
/// type `T` by `op`, and prefetch their input so far `ahead`.
pub(super) fn in_stages<T: AnyBits, F: Closure<(T, T), Output = T>>(
    on: &impl Enqueue,
    blocks: usize,
    op: F,
    ahead: usize,
    mut launch: impl FnMut(&mut DeviceBuffer<u32>, LookBack) -> Result<()>,
) -> Result<()> {
    let device = on.device().properties();
    let lanes = device.warp_size as usize;
    let levels = levels(blocks, lanes);
    with_status(on, tree_words::<T>(blocks), |status, tag| {
        let look_back = |stage| LookBack { stage, tag, levels, ahead };
        if device.forward_progress || levels == 0 {
            return launch(status, look_back(Stage::SinglePass));
        }
        launch(status, look_back(Stage::Leaves))?;
        for level in 0..levels - 1 {
            let nodes = blocks / lanes.pow(level + 1);
            combine_level::<T, F>(&mut *status, blocks as u32, level, tag, op)
                .launch(on, Shape::new(nodes.div_ceil(4), 4 * lanes))?;
        }
        launch(status, look_back(Stage::Results))
    })
}
