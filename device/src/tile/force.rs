//! Keeps work from being put off.

use super::PerRow;

impl<const ROWS: usize> PerRow<f32, ROWS> {
    /// Has the values worked out by here. It changes no result.
    ///
    /// NVIDIA's compiler may otherwise put off a part of the closure of
    /// [`add_product_while`](super::Tile::add_product_while) until the product has finished.
    #[inline(always)]
    pub fn force(self) {
        #[cfg(target_arch = "nvptx64")]
        if super::has_warpgroups() {
            // SAFETY: no block has so much memory, so nothing is stored.
            unsafe {
                core::arch::asm!(
                    "{{ .reg .pred p; .reg .b32 n; mov.u32 n, %dynamic_smem_size; setp.eq.s32 p, n, -1;",
                    "@p st.volatile.shared.v2.b32 [n], {{{}, {}}}; }}",
                    in(reg32) self.0[0].to_bits(),
                    in(reg32) self.0[1].to_bits(),
                )
            };
        }
    }
}
