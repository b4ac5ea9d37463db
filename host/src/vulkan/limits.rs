//! What a physical device says of its size and its limits.

use std::collections::BTreeSet;

use ash::{amd, nv, vk};
use warpsmith_image::spirv::Extra;

use super::features::has_extension;
use super::mask::{self, Mask};
use super::{float_controls, instance, matrices};
use crate::{CooperativeMatrices, DeviceKind, Properties, Result};

/// For a GPU that does not say how many multiprocessors it has. It only sizes grids.
const ASSUMED_MULTIPROCESSORS: u32 = 16;

pub(super) struct Limits {
    /// The most blocks in a row of one dispatch.
    pub(super) groups_along_x: u32,
    /// Whether a launch's dispatches are made to run one at a time, the last first.
    pub(super) runs_backwards: bool,
    pub(super) allocation_bytes: u64,
    pub(super) subgroup_size: u32,
    /// If shaders with warps have to ask for that size: the most subgroups in their workgroup.
    pub(super) required_subgroups: Option<u32>,
    pub(super) timestamp_bits: u32,
    pub(super) tick_nanoseconds: f64,
    pub(super) subgroup_operations: vk::SubgroupFeatureFlags,
    pub(super) exact_floats: Vec<Extra>,
    /// Whether the driver is one that has been seen to round GLSL's `fma` only once.
    pub(super) fuses_glsl_fma: bool,
    /// Whether lanes that part meet again where their paths join.
    pub(super) reconverges: bool,
    /// How deep branches and loops may nest.
    pub(super) nesting: u32,
    /// Whether the system may reset the device when one submission takes long, as AMD's driver
    /// for Linux does after 2 s. Nothing tells how long a command will take, so each then gets a
    /// submission of its own.
    pub(super) times_submissions: bool,
}

pub(super) fn describe(
    entry: &ash::Entry,
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
    features: &BTreeSet<String>,
    index: usize,
) -> Result<(Properties, Limits)> {
    let extensions = instance::extensions_of(instance, physical)?;
    let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut radeon = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut chain =
        vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
    let optional: [(bool, &mut dyn vk::ExtendsPhysicalDeviceProperties2); 3] = [
        (features.contains("subgroupSizeControl"), &mut sizes),
        (has_extension(&extensions, nv::shader_sm_builtins::NAME), &mut nvidia),
        (has_extension(&extensions, amd::shader_core_properties2::NAME), &mut radeon),
    ];
    for (_, structure) in optional.into_iter().filter(|(is_known, _)| *is_known) {
        chain = chain.push_next(structure);
    }
    // SAFETY: the device knows each structure in the chain.
    let (memory, families) = unsafe {
        instance.get_physical_device_properties2(physical, &mut chain);
        let memory = instance.get_physical_device_memory_properties(physical);
        (memory, instance.get_physical_device_queue_family_properties(physical))
    };
    let (core, limits) = (chain.properties, chain.properties.limits);
    let mask = Mask::from_environment()?;
    let driver = Some(v12.driver_id).filter(|_| !mask.hides(mask::DRIVER));

    let is_local = |heap: &&vk::MemoryHeap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
    let heap = memory.memory_heaps_as_slice().iter().filter(is_local).map(|heap| heap.size).max();
    let can_choose = sizes.min_subgroup_size < sizes.max_subgroup_size
        && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let subgroup_size = match can_choose {
        true => 32.clamp(sizes.min_subgroup_size, sizes.max_subgroup_size),
        false => v11.subgroup_size,
    };
    let is_gpu = core.device_type != vk::PhysicalDeviceType::CPU;
    let multiprocessors = match nvidia.shader_sm_count.max(radeon.active_compute_unit_count) {
        0 if !is_gpu => std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        0 => ASSUMED_MULTIPROCESSORS,
        count => count,
    };
    let [groups_along_x, y, z] = limits.max_compute_work_group_count;
    let invocations = mask.lower(mask::INVOCATIONS, limits.max_compute_work_group_invocations);
    // lavapipe runs a subgroup as one vector, whose lanes cannot stay apart.
    let reconverges = driver == Some(vk::DriverId::MESA_LLVMPIPE)
        || features.contains("shaderMaximalReconvergence")
        || features.contains("shaderSubgroupUniformControlFlow");
    let cooperative_matrices = match subgroup_size == 32 && reconverges {
        true => matrices::offered(entry, instance, physical, features)?,
        false => CooperativeMatrices::None,
    };
    let properties = Properties {
        name: core.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
        kind: DeviceKind::Vulkan,
        index,
        total_memory: heap.unwrap_or(0) as usize,
        compute_capability: None,
        multiprocessors,
        warp_size: subgroup_size.min(32),
        // Kernels count on CUDA's limits not being exceeded.
        max_threads_per_block: invocations.min(1024),
        max_block: std::array::from_fn(|axis| {
            limits.max_compute_work_group_size[axis].min([1024, 1024, 64][axis])
        }),
        max_grid: [i32::MAX as u32, y.min(65535), z.min(65535)],
        max_shared_bytes: mask.lower(mask::SHARED_BYTES, limits.max_compute_shared_memory_size),
        virtual_memory: false,
        forward_progress: false,
        cooperative_matrices,
        is_gpu,
    };
    let runs_backwards = mask.hides(mask::ORDER);
    let limits = Limits {
        groups_along_x: if runs_backwards { 1 } else { mask.lower(mask::GROUPS, groups_along_x) },
        runs_backwards,
        allocation_bytes: v11.max_memory_allocation_size,
        subgroup_size,
        required_subgroups: can_choose.then_some(sizes.max_compute_workgroup_subgroups),
        timestamp_bits: families[family as usize].timestamp_valid_bits,
        tick_nanoseconds: limits.timestamp_period.into(),
        subgroup_operations: v11.subgroup_supported_operations,
        exact_floats: float_controls::offered(&v12),
        fuses_glsl_fma: driver == Some(vk::DriverId::NVIDIA_PROPRIETARY),
        reconverges,
        // Past Mesa's `LP_MAX_TGSI_NESTING`, it runs the branches that are not taken.
        nesting: if v12.driver_id == vk::DriverId::MESA_LLVMPIPE { 80 } else { 1023 },
        times_submissions: !matches!(
            driver,
            Some(vk::DriverId::NVIDIA_PROPRIETARY | vk::DriverId::MESA_LLVMPIPE)
        ),
    };
    Ok((properties, limits))
}
