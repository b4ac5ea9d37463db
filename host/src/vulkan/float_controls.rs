//! Which of IEEE 754's rules a shader may ask the device to keep.

use ash::vk::{self, ShaderFloatControlsIndependence as Independence};
use warpsmith_image::spirv::Extra;

pub(super) fn offered(device: &vk::PhysicalDeviceVulkan12Properties<'_>) -> Vec<Extra> {
    let special = [
        device.shader_signed_zero_inf_nan_preserve_float16,
        device.shader_signed_zero_inf_nan_preserve_float32,
        device.shader_signed_zero_inf_nan_preserve_float64,
    ];
    let subnormal = [
        device.shader_denorm_preserve_float16,
        device.shader_denorm_preserve_float32,
        device.shader_denorm_preserve_float64,
    ];
    let even = [
        device.shader_rounding_mode_rte_float16,
        device.shader_rounding_mode_rte_float32,
        device.shader_rounding_mode_rte_float64,
    ];
    (widths(special, Independence::ALL).map(Extra::SpecialValues))
        .chain(widths(subnormal, device.denorm_behavior_independence).map(Extra::Subnormals))
        .chain(widths(even, device.rounding_mode_independence).map(Extra::RoundToEven))
        .collect()
}

/// The widths that can have a mode: those that support it, as do all that must share their mode.
fn widths(supported: [vk::Bool32; 3], independence: Independence) -> impl Iterator<Item = u8> {
    let [half, single, double] = supported.map(|flag| flag == vk::TRUE);
    let usable = match independence {
        Independence::ALL => [half, single, double],
        Independence::TYPE_32_ONLY => [half && double, single, half && double],
        _ => [half && single && double; 3],
    };
    [16, 32, 64].into_iter().zip(usable).filter_map(|(bits, is_usable)| is_usable.then_some(bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_widths_get_a_mode_together_or_not_at_all() {
        let of = |supported, independence| Vec::from_iter(widths(supported, independence));
        assert_eq!(of([1, 0, 0], Independence::ALL), [16]);
        // As RADV answers.
        assert_eq!(of([1, 1, 1], Independence::TYPE_32_ONLY), [16, 32, 64]);
        assert_eq!(of([0, 1, 1], Independence::TYPE_32_ONLY), [32]);
        assert_eq!(of([1, 0, 1], Independence::TYPE_32_ONLY), [16, 64]);
        assert_eq!(of([1, 1, 1], Independence::NONE), [16, 32, 64]);
        assert_eq!(of([1, 1, 0], Independence::NONE), []);
    }
}
