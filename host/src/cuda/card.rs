//! What the driver says of its devices, for which it needs no context.

use std::ffi::CStr;

use warpsmith_image::Arch;

use super::api::CUdevice_attribute::{self, *};
use super::api::{self, CUdevice, SUCCESS};
use super::driver::{self, Status};
use crate::{DeviceKind, Error, ErrorKind, Properties, Result};

pub(super) struct Card {
    pub(super) raw: CUdevice,
    index: usize,
}

/// The value that `ask` has the driver write.
fn query<T>(mut value: T, ask: impl FnOnce(&mut T) -> Status) -> Result<T> {
    match ask(&mut value) {
        SUCCESS => Ok(value),
        status => {
            let cause = driver::describe(status);
            let message =
                format!("cannot query the CUDA devices: {cause}; check them with nvidia-smi");
            Err(Error::new(ErrorKind::Driver { code: status as i32 }, message))
        }
    }
}

pub(crate) fn count() -> Result<usize> {
    if !driver::init()? {
        return Ok(0);
    }
    // SAFETY: `count` is writable.
    Ok(query(0, |count| unsafe { api::cuDeviceGetCount(count) })? as usize)
}

/// The first device that is new enough for our kernels.
pub(crate) fn first_supported() -> Result<Option<usize>> {
    for index in 0..count()? {
        let (major, minor) = Card::new(index)?.compute_capability()?;
        if Arch::OLDEST.runs_on(10 * major + minor) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

impl Card {
    pub(super) fn new(index: usize) -> Result<Self> {
        // SAFETY: `raw` is writable.
        Ok(Self { raw: query(0, |raw| unsafe { api::cuDeviceGet(raw, index as i32) })?, index })
    }

    fn get(&self, attribute: CUdevice_attribute) -> Result<u32> {
        // SAFETY: `value` is writable.
        query(0, |value| unsafe { api::cuDeviceGetAttribute(value, attribute, self.raw) })
            .map(|value| value as u32)
    }

    fn compute_capability(&self) -> Result<(u32, u32)> {
        let major = self.get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok((major, self.get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?))
    }

    fn name(&self) -> Result<String> {
        // SAFETY: `name` has room for that many bytes.
        let name = query([0u8; 256], |name| unsafe {
            api::cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.raw)
        })?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub(super) fn has_pools(&self) -> Result<bool> {
        Ok(self.get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0)
    }

    pub(super) fn has_unified_memory(&self) -> Result<bool> {
        Ok(self.get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0)
    }

    pub(super) fn properties(&self) -> Result<Properties> {
        Ok(Properties {
            name: self.name()?,
            kind: DeviceKind::Cuda,
            index: self.index,
            // SAFETY: `bytes` is writable.
            total_memory: query(0, |bytes| unsafe { api::cuDeviceTotalMem_v2(bytes, self.raw) })?,
            compute_capability: Some(self.compute_capability()?),
            multiprocessors: self.get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            warp_size: self.get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_threads_per_block: self.get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block: [
                self.get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                self.get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                self.get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_grid: [
                self.get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                self.get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                self.get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_shared_bytes: self.get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            virtual_memory: self.get(CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED)?
                != 0,
            forward_progress: true,
            cooperative_matrices: crate::CooperativeMatrices::None,
            is_gpu: true,
        })
    }
}
