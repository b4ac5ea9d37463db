//! The optional features that shaders can use, known by Vulkan's names for them.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};

/// Every shader needs these.
pub(super) const REQUIRED: [&str; 4] =
    ["bufferDeviceAddress", "shaderInt64", "timelineSemaphore", "vulkanMemoryModel"];

const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";
const SHADER_BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";
const EXTENSIONS: [&CStr; 7] = [
    ext::subgroup_size_control::NAME,
    ext::shader_atomic_float::NAME,
    SHADER_FMA,
    khr::shader_maximal_reconvergence::NAME,
    khr::shader_subgroup_uniform_control_flow::NAME,
    khr::cooperative_matrix::NAME,
    SHADER_BFLOAT16,
];

/// A structure of three features that is newer than ash's bindings.
#[repr(C)]
struct Newer<const TYPE: i32> {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    flags: [vk::Bool32; 3],
}

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
type FmaFeatures = Newer<1_000_579_000>;
/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`.
type Bfloat16Features = Newer<1_000_141_000>;

// SAFETY: the specification lets it extend this structure.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FmaFeatures {}
// SAFETY: likewise.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}

impl<const TYPE: i32> Default for Newer<TYPE> {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(TYPE),
            p_next: std::ptr::null_mut(),
            flags: [0; 3],
        }
    }
}

/// Vulkan's structures for the features that we know.
#[derive(Default)]
pub(super) struct Features {
    core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    subgroups: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    fma: FmaFeatures,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
    matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    bfloat16: Bfloat16Features,
}

impl Features {
    /// The names of the features that `device` has, given its `extensions`.
    pub(super) fn supported(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        extensions: &[&CStr],
    ) -> BTreeSet<String> {
        let mut features = Self::default();
        let mut chain = features.chain(extensions);
        // SAFETY: the device has Vulkan 1.2 and each extension in the chain.
        unsafe { instance.get_physical_device_features2(device, &mut chain) };
        features.core = chain.features;
        let present = features.flags().into_iter().filter(|(_, flag)| **flag == vk::TRUE);
        present.map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) fn is_known(name: &str) -> bool {
        Self::default().flags().iter().any(|flag| flag.0 == name)
    }

    /// Just the features with these `names`.
    pub(super) fn named(names: &BTreeSet<String>) -> Self {
        let mut features = Self::default();
        for (name, flag) in features.flags() {
            *flag = names.contains(name).into();
        }
        features
    }

    /// Those of our extensions that are among `available`. A driver that is built on another API,
    /// as MoltenVK is on Metal, must be told that we know; none of its gaps is in what we use.
    pub(super) fn extensions(available: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
        let wanted = EXTENSIONS.into_iter().chain([khr::portability_subset::NAME]);
        wanted.filter(|name| has_extension(available, name)).collect()
    }

    /// Links the structures. It may be called once.
    pub(super) fn chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        chain = chain.push_next(&mut self.v11).push_next(&mut self.v12);
        let optional: [&mut dyn vk::ExtendsPhysicalDeviceFeatures2; EXTENSIONS.len()] = [
            &mut self.subgroups,
            &mut self.atomics,
            &mut self.fma,
            &mut self.reconvergence,
            &mut self.uniform_flow,
            &mut self.matrices,
            &mut self.bfloat16,
        ];
        for (name, structure) in EXTENSIONS.into_iter().zip(optional) {
            if extensions.contains(&name) {
                chain = chain.push_next(structure);
            }
        }
        chain
    }

    fn flags(&mut self) -> Vec<(&'static str, &mut vk::Bool32)> {
        let Self { core, v11, v12, subgroups, atomics, reconvergence, uniform_flow, .. } = self;
        let [fma_16, fma_32, fma_64] = &mut self.fma.flags;
        let [bfloat16, _, bfloat16_matrices] = &mut self.bfloat16.flags;
        vec![
            ("shaderInt64", &mut core.shader_int64),
            ("shaderInt16", &mut core.shader_int16),
            ("shaderFloat64", &mut core.shader_float64),
            ("storageBuffer16BitAccess", &mut v11.storage_buffer16_bit_access),
            ("bufferDeviceAddress", &mut v12.buffer_device_address),
            ("timelineSemaphore", &mut v12.timeline_semaphore),
            ("vulkanMemoryModel", &mut v12.vulkan_memory_model),
            ("vulkanMemoryModelDeviceScope", &mut v12.vulkan_memory_model_device_scope),
            (
                "vulkanMemoryModelAvailabilityVisibilityChains",
                &mut v12.vulkan_memory_model_availability_visibility_chains,
            ),
            ("shaderInt8", &mut v12.shader_int8),
            ("shaderFloat16", &mut v12.shader_float16),
            ("storageBuffer8BitAccess", &mut v12.storage_buffer8_bit_access),
            ("shaderBufferInt64Atomics", &mut v12.shader_buffer_int64_atomics),
            ("shaderSharedInt64Atomics", &mut v12.shader_shared_int64_atomics),
            ("shaderSubgroupExtendedTypes", &mut v12.shader_subgroup_extended_types),
            ("scalarBlockLayout", &mut v12.scalar_block_layout),
            ("subgroupSizeControl", &mut subgroups.subgroup_size_control),
            ("computeFullSubgroups", &mut subgroups.compute_full_subgroups),
            ("shaderBufferFloat32AtomicAdd", &mut atomics.shader_buffer_float32_atomic_add),
            ("shaderBufferFloat64AtomicAdd", &mut atomics.shader_buffer_float64_atomic_add),
            ("shaderFmaFloat16", fma_16),
            ("shaderFmaFloat32", fma_32),
            ("shaderFmaFloat64", fma_64),
            ("shaderMaximalReconvergence", &mut reconvergence.shader_maximal_reconvergence),
            (
                "shaderSubgroupUniformControlFlow",
                &mut uniform_flow.shader_subgroup_uniform_control_flow,
            ),
            ("cooperativeMatrix", &mut self.matrices.cooperative_matrix),
            ("shaderBFloat16Type", bfloat16),
            ("shaderBFloat16CooperativeMatrix", bfloat16_matrices),
        ]
    }
}

pub(super) fn has_extension(available: &[vk::ExtensionProperties], name: &CStr) -> bool {
    available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
