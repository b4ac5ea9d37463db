//! Which code a call would run.

use warpsmith_device::Call;
use warpsmith_device::hardware::Feature;
use warpsmith_image::ArchVariant;

use crate::{Device, Result};

impl Device {
    /// Whether the code that this device runs for `call` was built with `feature`: what
    /// [`Feature::is_available`] gives inside that kernel, and in the others of its image.
    pub fn has_feature(&self, call: &Call<'_>, feature: Feature) -> Result<bool> {
        let arch = self.0.kernels.find(call.kernel())?.function.arch();
        Ok(arch
            .is_some_and(|arch| feature.is_in(arch.level, arch.variant == ArchVariant::Specific)))
    }

    /// Fails as a launch of `call` would because of its kernel or its arguments. An operation of
    /// several launches can so be refused before any of them has changed anything.
    pub fn validate(&self, call: &Call<'_>) -> Result<()> {
        crate::kernels::arguments(self, call)?;
        self.0.kernels.find(call.kernel()).map(drop)
    }

    /// The stored form of the image that holds `call`'s kernel; empty if it needs none.
    pub(crate) fn image_of(&self, call: &Call<'_>) -> Result<&'static [u8]> {
        Ok(self.0.kernels.find(call.kernel())?.image)
    }
}
