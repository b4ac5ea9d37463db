//! Loads an image's shaders, and makes their pipelines.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ash::vk;
use warpsmith_device::launch::KernelInfo;
use warpsmith_image::spirv::{Shader, Shape, Spirv, refusal};
use warpsmith_image::{Image, Kernel, PanicSite};

use super::gpu::Gpu;
use super::memory::{Buffer, Residence, as_uninit};
use super::queue::VulkanQueue;
use crate::backend::{Block, Dims, Function, Module, Purpose, Queue};
use crate::sync::lock;
use crate::{Error, ErrorKind, Priority, Result};

/// A kernel and the sites that its faults name.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub(super) kernel: &'static Kernel,
    pub(super) sites: &'static [PanicSite],
}

/// It stays loaded, as its device stays open.
struct VulkanModule {
    gpu: &'static Gpu,
    image: &'static Image,
    spirv: &'static Spirv,
    data: u64,
}

pub(super) fn load(gpu: &'static Gpu, image: &'static Image) -> Result<Box<dyn Module>> {
    let spirv = image.spirv.as_ref().ok_or_else(|| {
        let message = format!(
            "cannot load the image `{}`: it has no code for Vulkan; turn on the feature `vulkan` \
             of warpsmith-builder",
            image.name
        );
        Error::new(ErrorKind::Image, message)
    })?;
    let mut data = 0;
    if !spirv.data.bytes.is_empty() {
        let buffer =
            Box::leak(Box::new(Buffer::new(gpu, spirv.data.bytes.len(), Residence::Device)?));
        data = buffer.address();
        let mut queue = VulkanQueue::new(gpu, Priority::Normal)?;
        // SAFETY: the buffer is that long, is never freed, and is not used before the wait ends.
        unsafe { queue.upload(as_uninit(&spirv.data.relocated(data)), data) }?;
        queue.mark(Purpose::Wait)?.wait()?;
    }
    Ok(Box::new(VulkanModule { gpu, image, spirv, data }))
}

impl Module for VulkanModule {
    fn has_lean_entries(&self) -> bool {
        true
    }

    fn function(
        &self,
        info: &'static KernelInfo,
        kernel: &'static Kernel,
    ) -> Result<Box<dyn Function>> {
        let Self { gpu, image, spirv, data } = *self;
        let refuse = |reason: &str| Error::new(ErrorKind::Unsupported, refusal(kernel, reason));
        let mut shaders = image.kernels.iter().zip(&spirv.shaders);
        let shader = match shaders.find(|(listed, _)| std::ptr::eq(*listed, kernel)) {
            Some((_, shader)) => shader.as_ref().map_err(|reason| refuse(reason))?,
            None => return Err(refuse("its image is damaged; build it again")),
        };
        if let Some(feature) = shader.features.iter().find(|&&feature| !gpu.has(feature)) {
            let (feature, device) = (feature.name(), &gpu.properties.name);
            return Err(refuse(&format!(
                "it needs {feature}, which {device} lacks or was made without; change the kernel, \
                 or choose another device"
            )));
        }
        if shader.uses_warps && !gpu.limits.reconverges {
            return Err(refuse(&format!(
                "it uses warps, and {} does not promise that a warp's lanes meet again after a \
                 branch; update its driver to one with VK_KHR_shader_maximal_reconvergence, or \
                 choose another device",
                gpu.properties.name
            )));
        }
        let words = shader.words(|extra| gpu.has_extra(extra));
        let (depth, most) = (super::nesting::depth(&words), gpu.limits.nesting);
        if depth > most {
            return Err(refuse(&format!(
                "its branches and loops nest {depth} deep, and {} runs only {most} levels \
                 correctly; turn a long chain of tests into a loop, put `hint::unroll::<1>()` in a \
                 loop that has a constant count and may end early, or choose another device",
                gpu.properties.name
            )));
        }
        let description = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the builder makes valid SPIR-V, and the device has what it needs.
        let module = unsafe { gpu.device.create_shader_module(&description, None) };
        let module = gpu.check("vkCreateShaderModule", module)?;
        let mut kernels = lock(&gpu.kernels);
        kernels.push(Named { kernel, sites: &spirv.sites });
        let (index, pipelines) = (kernels.len() as u64 - 1, Mutex::default());
        Ok(Box::new(VulkanFunction { gpu, info, shader, index, data, module, pipelines }))
    }
}

pub(super) struct VulkanFunction {
    gpu: &'static Gpu,
    pub(super) info: &'static KernelInfo,
    pub(super) shader: &'static Shader,
    /// Its place among the device's kernels.
    pub(super) index: u64,
    /// The address of its image's statics, or 0.
    pub(super) data: u64,
    module: vk::ShaderModule,
    /// By block and dynamic shared memory.
    pipelines: Mutex<BTreeMap<([u32; 3], u32), vk::Pipeline>>,
}

impl VulkanFunction {
    pub(super) fn pipeline(&self, Dims { block, shared_bytes, .. }: Dims) -> Result<vk::Pipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some(&pipeline) = pipelines.get(&(block, shared_bytes)) {
            return Ok(pipeline);
        }
        let subgroup_size = self.gpu.limits.subgroup_size;
        let pipeline =
            self.compile(Shape { block, shared_bytes, subgroup_size, data: self.data })?;
        pipelines.insert((block, shared_bytes), pipeline);
        Ok(pipeline)
    }

    #[cold]
    fn compile(&self, shape: Shape) -> Result<vk::Pipeline> {
        let gpu = self.gpu;
        let constants = shape.constants(self.shader);
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
        let values = constants.map(u32::to_ne_bytes);
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(values.as_flattened());
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(c"main")
            .specialization_info(&specialization);
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(shape.subgroup_size);
        if self.shader.uses_warps && gpu.limits.required_subgroups.is_some() {
            stage = stage.push_next(&mut size);
        }
        if self.shader.uses_warps && gpu.features.contains("computeFullSubgroups") {
            stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(gpu.layout)];
        // SAFETY: the shape is within the device's limits, and the layout is the shaders' own.
        let made = unsafe { gpu.device.create_compute_pipelines(Default::default(), &info, None) };
        match gpu.check("vkCreateComputePipelines", made.map_err(|(_, code)| code)) {
            Ok(pipelines) => Ok(pipelines[0]),
            Err(error) => Err(Error::new(
                error.kind(),
                format!("cannot launch `{}`: {error}", self.info.name),
            )),
        }
    }
}

impl Function for VulkanFunction {
    fn max_threads(&self) -> u32 {
        let (properties, limits) = (&self.gpu.properties, &self.gpu.limits);
        if !self.shader.uses_warps {
            return properties.max_threads_per_block;
        }
        // Such a workgroup is a row of whole subgroups.
        let subgroups =
            properties.max_threads_per_block.min(properties.max_block[0]) / limits.subgroup_size;
        subgroups.min(limits.required_subgroups.unwrap_or(u32::MAX)) * limits.subgroup_size
    }

    fn static_shared_bytes(&self) -> u32 {
        self.shader.shared_bytes
    }

    /// An estimate, since Vulkan tells nothing of occupancy. No launch here relies on it.
    fn resident_blocks(&self, threads: u32, _shared_bytes: u32) -> Result<u32> {
        Ok(self.gpu.properties.multiprocessors * (1024 / threads).clamp(1, 16))
    }
}
