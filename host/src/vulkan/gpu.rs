//! A logical device, and its loss.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use ash::prelude::VkResult;
use ash::vk;
use warpsmith_image::spirv::{Extra, Feature, PUSH_BYTES};

use super::exit;
use super::limits::{Limits, describe};
use super::memory::Heap;
use super::pool::Pool;
use super::shader::Named;
use crate::sync::Chores;
use crate::{CooperativeMatrices, Error, ErrorKind, Priority, Properties, Result};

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
        (entry, instance): (&ash::Entry, ash::Instance),
        physical: vk::PhysicalDevice,
        device: ash::Device,
        (family, queues): (u32, Vec<vk::Queue>),
        features: BTreeSet<String>,
        index: usize,
    ) -> Result<&'static Self> {
        let (properties, limits) = describe(entry, &instance, physical, family, &features, index)?;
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
            Extra::Fuses(bits) => self.limits.fuses_glsl_fma || self.has_extra(Extra::Fma(bits)),
            Extra::MaximalReconvergence => self.features.contains("shaderMaximalReconvergence"),
            Extra::SubgroupUniformControlFlow => {
                self.features.contains("shaderSubgroupUniformControlFlow")
                    && !self.has_extra(Extra::MaximalReconvergence)
            }
            Extra::Matrices => self.properties.cooperative_matrices >= CooperativeMatrices::F16,
            Extra::Bf16Matrices => {
                self.properties.cooperative_matrices >= CooperativeMatrices::F16AndBf16
            }
            Extra::Hardware => self.properties.is_gpu,
            Extra::SpecialValues(_) | Extra::Subnormals(_) | Extra::RoundToEven(_) => {
                self.limits.exact_floats.contains(&extra)
            }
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
