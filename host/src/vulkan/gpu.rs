//! A logical device, its limits, and its loss.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use ash::prelude::VkResult;
use ash::{amd, nv, vk};
use warpsmith_image::spirv::{Extra, Feature, PUSH_BYTES};

use super::features::has_extension;
use super::memory::Heap;
use super::pool::Pool;
use super::shader::Named;
use super::{exit, instance};
use crate::sync::Chores;
use crate::{DeviceKind, Error, ErrorKind, Priority, Properties, Result};

/// For a GPU that does not say how many multiprocessors it has. It only sizes grids.
const ASSUMED_MULTIPROCESSORS: u32 = 16;

pub(super) struct Gpu {
    pub(super) instance: ash::Instance,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    pub(super) family: u32,
    queues: Vec<Mutex<vk::Queue>>,
    next_queue: AtomicUsize,
    pub(super) properties: Properties,
    pub(super) limits: Limits,
    /// The names of the enabled features.
    pub(super) features: BTreeSet<String>,
    pub(super) layout: vk::PipelineLayout,
    pub(super) memory: Heap,
    pub(super) pool: Pool,
    pub(super) queued_frees: Chores,
    /// The launchable kernels, which a launch's tag names by index.
    pub(super) kernels: Mutex<Vec<Named>>,
    /// Pools of one timestamp each, free for reuse.
    pub(super) timestamps: Mutex<Vec<vk::QueryPool>>,
    loss: OnceLock<Error>,
}

pub(super) struct Limits {
    pub(super) groups_along_x: u32,
    pub(super) allocation_bytes: u64,
    pub(super) subgroup_size: u32,
    /// If shaders with warps have to ask for that size: the most subgroups in their workgroup.
    pub(super) required_subgroups: Option<u32>,
    pub(super) timestamp_bits: u32,
    pub(super) tick_nanoseconds: f64,
    subgroup_operations: vk::SubgroupFeatureFlags,
    exact_floats: Vec<Extra>,
}

/// A call's failure on a device that lives on.
#[cold]
pub(super) fn failure(call: &str, code: vk::Result) -> Error {
    let kind = match code {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
            ErrorKind::OutOfMemory
        }
        _ => ErrorKind::Driver { code: code.as_raw() },
    };
    Error::new(kind, format!("the Vulkan driver's `{call}` failed with VK_{code:?}"))
}

impl Gpu {
    /// # Safety
    /// `device` was made from `physical` with `features` and at least Vulkan 1.2, and outlives all
    /// use of the result. The queues are compute queues of that family, which nothing else uses.
    pub(super) unsafe fn new(
        instance: ash::Instance,
        physical: vk::PhysicalDevice,
        device: ash::Device,
        (family, queues): (u32, Vec<vk::Queue>),
        features: BTreeSet<String>,
        index: usize,
    ) -> Result<&'static Self> {
        let (properties, limits) = describe(&instance, physical, family, &features, index)?;
        let stage = vk::ShaderStageFlags::COMPUTE;
        let ranges = [vk::PushConstantRange::default().stage_flags(stage).size(PUSH_BYTES as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: every device has that many push constants.
        let layout = unsafe { device.create_pipeline_layout(&info, None) };
        exit::guard();
        Ok(Box::leak(Box::new(Self {
            layout: layout.map_err(|code| failure("vkCreatePipelineLayout", code))?,
            memory: Heap::new(&instance, physical, &device)?,
            pool: Pool::default(),
            queues: queues.into_iter().map(Mutex::new).collect(),
            instance,
            physical,
            device,
            family,
            properties,
            limits,
            features,
            next_queue: Default::default(),
            queued_frees: Default::default(),
            kernels: Default::default(),
            timestamps: Default::default(),
            loss: Default::default(),
        })))
    }

    /// The queue for a new stream.
    pub(super) fn pick_queue(&self, priority: Priority) -> &Mutex<vk::Queue> {
        match &self.queues[1..] {
            others if others.is_empty() || priority == Priority::High => &self.queues[0],
            others => &others[self.next_queue.fetch_add(1, Relaxed) % others.len()],
        }
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        let operations = self.limits.subgroup_operations;
        match feature {
            Feature::SubgroupBallot => operations.contains(vk::SubgroupFeatureFlags::BALLOT),
            Feature::SubgroupShuffle => operations.contains(vk::SubgroupFeatureFlags::SHUFFLE),
            _ => self.features.contains(feature.name()),
        }
    }

    pub(super) fn has_extra(&self, extra: Extra) -> bool {
        match extra {
            Extra::Fma(bits) => self.features.contains(&format!("shaderFmaFloat{bits}")),
            Extra::AtomicAdd(bits) => {
                self.features.contains(&format!("shaderBufferFloat{bits}AtomicAdd"))
            }
            Extra::Hardware => self.properties.is_gpu,
            _ => self.limits.exact_floats.contains(&extra),
        }
    }

    #[inline]
    pub(super) fn alive(&self) -> Result<()> {
        self.loss.get().map_or(Ok(()), |loss| Err(loss.clone()))
    }

    #[inline]
    pub(super) fn check<T>(&self, call: &str, outcome: VkResult<T>) -> Result<T> {
        outcome.map_err(|code| match code {
            vk::Result::ERROR_DEVICE_LOST => self.lose(call, code),
            _ => failure(call, code),
        })
    }

    /// Gives the device up, so that nothing waits for work that will never end.
    #[cold]
    pub(super) fn lose(&self, call: &str, code: vk::Result) -> Error {
        let message = format!(
            "{} is lost to this process after VK_{code:?}, first seen by `{call}`; the likely \
             cause is an `unsafe` kernel, or one that ran longer than the system allows",
            self.properties.name
        );
        self.loss.get_or_init(|| Error::new(ErrorKind::DeviceLost, message)).clone()
    }
}

fn describe(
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
    let properties = Properties {
        name: core.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
        kind: DeviceKind::Vulkan,
        index,
        total_memory: heap.unwrap_or(0) as usize,
        compute_capability: None,
        multiprocessors,
        warp_size: subgroup_size.min(32),
        // Kernels count on CUDA's limits not being exceeded.
        max_threads_per_block: limits.max_compute_work_group_invocations.min(1024),
        max_block: std::array::from_fn(|axis| {
            limits.max_compute_work_group_size[axis].min([1024, 1024, 64][axis])
        }),
        max_grid: [i32::MAX as u32, y.min(65535), z.min(65535)],
        max_shared_bytes: limits.max_compute_shared_memory_size,
        virtual_memory: false,
        forward_progress: false,
        is_gpu,
    };
    let limits = Limits {
        groups_along_x,
        allocation_bytes: v11.max_memory_allocation_size,
        subgroup_size,
        required_subgroups: can_choose.then_some(sizes.max_compute_workgroup_subgroups),
        timestamp_bits: families[family as usize].timestamp_valid_bits,
        tick_nanoseconds: limits.timestamp_period.into(),
        subgroup_operations: v11.subgroup_supported_operations,
        exact_floats: exact_floats(&v12),
    };
    Ok((properties, limits))
}

fn exact_floats(device: &vk::PhysicalDeviceVulkan12Properties<'_>) -> Vec<Extra> {
    let is_free = |independence| independence == vk::ShaderFloatControlsIndependence::ALL;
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
    let mut extras = Vec::new();
    let mut add = |extra: fn(u8) -> Extra, widths: [vk::Bool32; 3], is_usable: bool| {
        let present =
            [16, 32, 64].into_iter().zip(widths).filter(|&(_, has)| has != 0 && is_usable);
        extras.extend(present.map(|(bits, _)| extra(bits)));
    };
    add(Extra::SpecialValues, special, true);
    add(Extra::Subnormals, subnormal, is_free(device.denorm_behavior_independence));
    add(Extra::RoundToEven, even, is_free(device.rounding_mode_independence));
    extras
}
