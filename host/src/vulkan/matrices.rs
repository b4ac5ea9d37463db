//! The cooperative matrices that tiles can use.

use std::collections::BTreeSet;

use ash::{khr, vk};

use super::gpu::failure;
use crate::{CooperativeMatrices, Result};

/// `VK_COMPONENT_TYPE_BFLOAT16_KHR`, which is newer than ash's bindings.
const BFLOAT16: vk::ComponentTypeKHR = vk::ComponentTypeKHR::from_raw(1_000_141_000);

/// For a device with these `features`, whose subgroups have 32 lanes.
pub(super) fn offered(
    entry: &ash::Entry,
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    features: &BTreeSet<String>,
) -> Result<CooperativeMatrices> {
    let has = |names: &[&str]| names.iter().all(|&name| features.contains(name));
    if !has(&["cooperativeMatrix", "computeFullSubgroups", "shaderFloat16"]) {
        return Ok(CooperativeMatrices::None);
    }
    let functions = khr::cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the device has the extension.
    let shapes =
        unsafe { functions.get_physical_device_cooperative_matrix_properties(physical) }
            .map_err(|code| failure("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", code))?;
    let multiplies = |factor, cols| {
        shapes.iter().any(|it| {
            (it.m_size, it.n_size, it.k_size, it.scope) == (16, cols, 16, vk::ScopeKHR::SUBGROUP)
                && [it.a_type, it.b_type] == [factor; 2]
                && [it.c_type, it.result_type] == [vk::ComponentTypeKHR::FLOAT32; 2]
                && it.saturating_accumulation == vk::FALSE
        })
    };
    let has_bfloat16 = has(&["shaderBFloat16Type", "shaderBFloat16CooperativeMatrix"]);
    Ok(match multiplies(vk::ComponentTypeKHR::FLOAT16, 8) {
        true if has_bfloat16 && multiplies(BFLOAT16, 16) => CooperativeMatrices::F16AndBf16,
        true => CooperativeMatrices::F16,
        false => CooperativeMatrices::None,
    })
}
