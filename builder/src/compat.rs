//! The rest of rust-cuda's `cuda_builder`, so that its build scripts work unchanged when this
//! crate is renamed to that.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use warpsmith_image::{Arch, ArchVariant};

use crate::CudaBuilder;

/// rust-cuda's name for [`Error`](crate::Error).
pub type CudaBuilderError = crate::Error;

/// The debug information that rust-cuda's `debug` setter asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DebugInfo {
    /// None.
    None,
    /// Source lines.
    LineTables,
}

/// The form in which the optimised LLVM module is written beside the PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EmitOption {
    /// Text.
    LlvmIr,
    /// Bitcode.
    Bitcode,
}

macro_rules! setters {
    ($($name:ident),*) => {$(
        pub fn $name(mut self, $name: bool) -> Self {
            self.$name = $name;
            self
        }
    )*};
}

#[doc(hidden)]
impl CudaBuilder {
    // Only `optix` changes what the builder does: it is refused.
    setters!(nvvm_opts, optix, use_constant_memory_space, override_libm, generate_line_info);

    pub fn release(mut self, release: bool) -> Self {
        self.release = release;
        self.nvvm_opts(release)
    }

    pub fn debug(mut self, debug: DebugInfo) -> Self {
        self.debug = debug;
        self
    }

    pub fn emit_llvm_bitcode(mut self, emit: bool) -> Self {
        self.emit = emit.then_some(EmitOption::Bitcode);
        self
    }

    pub fn final_module_path(mut self, path: impl AsRef<Path>) -> Self {
        self.final_module_path = Some(path.as_ref().to_owned());
        self
    }
}

macro_rules! architectures {
    ($($name:ident = $level:literal $variant:ident,)*) => {
        /// rust-cuda's name for an architecture.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[expect(missing_docs, reason = "each name is the whole meaning")]
        pub enum NvvmArch {
            $($name,)*
        }

        const ALL: &[NvvmArch] = &[$(NvvmArch::$name,)*];

        impl NvvmArch {
            pub(crate) fn arch(self) -> Arch {
                match self {
                    $(Self::$name => Arch { level: $level, variant: ArchVariant::$variant },)*
                }
            }
        }
    };
}

architectures! {
    Compute50 = 50 Base, Compute52 = 52 Base, Compute53 = 53 Base,
    Compute60 = 60 Base, Compute61 = 61 Base, Compute62 = 62 Base,
    Compute70 = 70 Base, Compute72 = 72 Base, Compute73 = 73 Base, Compute75 = 75 Base,
    Compute80 = 80 Base, Compute86 = 86 Base, Compute87 = 87 Base, Compute88 = 88 Base,
    Compute89 = 89 Base, Compute90 = 90 Base, Compute90a = 90 Specific,
    Compute100 = 100 Base, Compute100f = 100 Family, Compute100a = 100 Specific,
    Compute101 = 101 Base, Compute101f = 101 Family, Compute101a = 101 Specific,
    Compute103 = 103 Base, Compute103f = 103 Family, Compute103a = 103 Specific,
    Compute110 = 110 Base, Compute110f = 110 Family, Compute110a = 110 Specific,
    Compute120 = 120 Base, Compute120f = 120 Family, Compute120a = 120 Specific,
    Compute121 = 121 Base, Compute121f = 121 Family, Compute121a = 121 Specific,
}

impl NvvmArch {
    /// The architectures whose `target_feature` cfgs hold in code for `target`.
    pub(crate) fn features_of(target: Arch) -> impl Iterator<Item = Self> {
        ALL.iter().copied().filter(move |feature| {
            let feature = feature.arch();
            match feature.variant {
                ArchVariant::Base => feature.level <= target.level,
                ArchVariant::Family => {
                    target.variant != ArchVariant::Base && feature.runs_on(target.level)
                }
                ArchVariant::Specific => feature == target,
            }
        })
    }

    /// Ten times the major version, plus the minor.
    pub fn capability_value(&self) -> u32 {
        self.arch().level
    }

    /// The major compute capability.
    pub fn major_version(&self) -> u32 {
        self.capability_value() / 10
    }

    /// The minor compute capability.
    pub fn minor_version(&self) -> u32 {
        self.capability_value() % 10
    }

    /// Its `target_feature` cfg, such as `compute_90a`.
    pub fn target_feature(&self) -> String {
        self.to_string()
    }

    /// Every architecture whose `target_feature` cfg holds in code for this one.
    pub fn all_target_features(&self) -> Vec<Self> {
        Self::features_of(self.arch()).collect()
    }

    /// Whether it has no suffix.
    pub fn is_base_variant(&self) -> bool {
        self.arch().variant == ArchVariant::Base
    }

    /// Whether it has the suffix `f`.
    pub fn is_family_variant(&self) -> bool {
        self.arch().variant == ArchVariant::Family
    }

    /// Whether it has the suffix `a`.
    pub fn is_architecture_variant(&self) -> bool {
        self.arch().variant == ArchVariant::Specific
    }

    /// The same level without a suffix.
    pub fn base_architecture(&self) -> Self {
        self.get_variants()[0]
    }

    /// Every architecture of the same level.
    pub fn get_variants(&self) -> Vec<Self> {
        Self::variants_for_capability(self.capability_value())
    }

    /// Every architecture of a level.
    pub fn variants_for_capability(capability: u32) -> Vec<Self> {
        ALL.iter().copied().filter(|arch| arch.capability_value() == capability).collect()
    }
}

#[expect(clippy::derivable_impls, reason = "a macro declares the variants")]
impl Default for NvvmArch {
    fn default() -> Self {
        Self::Compute75
    }
}

impl fmt::Display for NvvmArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.arch().to_string().replace("sm_", "compute_"))
    }
}

impl FromStr for NvvmArch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = ALL.iter().copied().find(|arch| arch.to_string() == text);
        found.ok_or("not an architecture; write one like `compute_75` or `compute_90a`")
    }
}

#[cfg(test)]
mod tests {
    use super::NvvmArch::*;

    #[test]
    fn features_accumulate_within_what_a_suffix_allows() {
        let from = |level, arch: super::NvvmArch| {
            let mut features = arch.all_target_features();
            features.retain(|feature| feature.capability_value() >= level);
            features
        };
        assert_eq!(from(73, Compute80), [Compute73, Compute75, Compute80]);
        assert_eq!(from(90, Compute100), [Compute90, Compute100]);
        assert_eq!(from(101, Compute110f), [Compute101, Compute103, Compute110, Compute110f]);
        assert_eq!(
            from(100, Compute101a),
            [Compute100, Compute100f, Compute101, Compute101f, Compute101a]
        );
    }

    #[test]
    fn text_and_variants_agree() {
        assert_eq!("compute_90a".parse(), Ok(Compute90a));
        assert_eq!(Compute121f.base_architecture(), Compute121);
        assert_eq!(Compute90.get_variants(), [Compute90, Compute90a]);
    }
}
