//! What a module must declare to use a feature or an extra.

use spirv::{Capability, ExecutionMode};
use warpsmith_image::spirv::{Extra, Feature};

pub fn capability(feature: Feature) -> Capability {
    match feature {
        Feature::Int8 => Capability::Int8,
        Feature::Int16 => Capability::Int16,
        Feature::Float16 => Capability::Float16,
        Feature::Float64 => Capability::Float64,
        Feature::Storage8 => Capability::StorageBuffer8BitAccess,
        Feature::Storage16 => Capability::StorageBuffer16BitAccess,
        Feature::BufferAtomics64 | Feature::SharedAtomics64 => Capability::Int64Atomics,
        Feature::DeviceScope => Capability::VulkanMemoryModelDeviceScope,
        Feature::SubgroupBallot => Capability::GroupNonUniformBallot,
        Feature::SubgroupShuffle => Capability::GroupNonUniformShuffle,
    }
}

#[derive(Default)]
pub struct Requirements {
    pub capabilities: Vec<Capability>,
    pub extension: Option<&'static str>,
    /// An execution mode and its operands, or nothing.
    pub mode: Vec<u32>,
}

impl Requirements {
    pub fn of(extra: Extra) -> Self {
        use {Capability as C, ExecutionMode as M};
        let float_mode = |capability, mode: M, bits: u8| Self {
            capabilities: vec![capability],
            extension: None,
            mode: vec![mode as u32, bits.into()],
        };
        let instruction = |capability, extension| Self {
            capabilities: vec![capability],
            extension: Some(extension),
            mode: Vec::new(),
        };
        let flow_mode = |mode: M, extension| Self {
            capabilities: Vec::new(),
            extension: Some(extension),
            mode: vec![mode as u32],
        };
        match extra {
            Extra::Hardware | Extra::Fuses(_) => Self::default(),
            Extra::SpecialValues(bits) => {
                float_mode(C::SignedZeroInfNanPreserve, M::SignedZeroInfNanPreserve, bits)
            }
            Extra::Subnormals(bits) => float_mode(C::DenormPreserve, M::DenormPreserve, bits),
            Extra::RoundToEven(bits) => float_mode(C::RoundingModeRTE, M::RoundingModeRTE, bits),
            Extra::Fma(_) => instruction(C::FMAKHR, "SPV_KHR_fma"),
            Extra::AtomicAdd(bits) => instruction(
                if bits == 32 { C::AtomicFloat32AddEXT } else { C::AtomicFloat64AddEXT },
                "SPV_EXT_shader_atomic_float_add",
            ),
            Extra::Matrices => instruction(C::CooperativeMatrixKHR, "SPV_KHR_cooperative_matrix"),
            Extra::Bf16Matrices => Self {
                capabilities: vec![C::BFloat16TypeKHR, C::BFloat16CooperativeMatrixKHR],
                extension: Some("SPV_KHR_bfloat16"),
                mode: Vec::new(),
            },
            Extra::MaximalReconvergence => {
                flow_mode(M::MaximallyReconvergesKHR, "SPV_KHR_maximal_reconvergence")
            }
            Extra::SubgroupUniformControlFlow => {
                flow_mode(M::SubgroupUniformControlFlowKHR, "SPV_KHR_subgroup_uniform_control_flow")
            }
        }
    }
}
