//! Finds the loader and the devices that can run our shaders, and makes a logical device.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::sync::LazyLock;

use ash::{khr, vk};

use super::features::{Features, REQUIRED, has_extension};
use super::gpu::{Gpu, failure};
use super::mask::Mask;
use crate::Result;

/// More streams than this share queues.
const MAX_QUEUES: u32 = 4;

/// A physical device that has all that we require.
pub(super) struct Candidate {
    entry: &'static ash::Entry,
    instance: &'static ash::Instance,
    physical: vk::PhysicalDevice,
    pub(super) is_software: bool,
    /// Lower is better.
    rank: usize,
    extensions: Vec<&'static CStr>,
    features: BTreeSet<String>,
    family: u32,
    queue_count: u32,
}

/// Best first.
pub(super) fn candidates() -> Result<&'static [Candidate]> {
    static ALL: LazyLock<Result<Vec<Candidate>>> = LazyLock::new(find);
    ALL.as_deref().map_err(Clone::clone)
}

fn find() -> Result<Vec<Candidate>> {
    // SAFETY: the loader's initialisers are fit to run in any process, and it is never unloaded.
    let Ok(entry) = (unsafe { ash::Entry::load() }) else { return Ok(Vec::new()) };
    let entry: &_ = Box::leak(Box::new(entry));
    let application =
        vk::ApplicationInfo::default().engine_name(c"Warpsmith").api_version(vk::API_VERSION_1_2);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: it has no duties.
    let available = unsafe { entry.enumerate_instance_extension_properties(None) }
        .map_err(|code| failure("vkEnumerateInstanceExtensionProperties", code))?;
    // Without this the loader hides the drivers that are built on another API, such as MoltenVK.
    let portability = [khr::portability_enumeration::NAME.as_ptr()];
    if has_extension(&available, khr::portability_enumeration::NAME) {
        info = info
            .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
            .enabled_extension_names(&portability);
    }
    // SAFETY: the description is valid.
    let instance: &_ = match unsafe { entry.create_instance(&info, None) } {
        Ok(instance) => Box::leak(Box::new(instance)),
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Ok(Vec::new()),
        Err(code) => return Err(failure("vkCreateInstance", code)),
    };
    // SAFETY: the instance is live.
    let devices = match unsafe { instance.enumerate_physical_devices() } {
        Ok(devices) => devices,
        // The loader's answer when drivers are installed, but none finds its hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        Err(code) => return Err(failure("vkEnumeratePhysicalDevices", code)),
    };
    let examined = devices.into_iter().map(|device| Candidate::examine(entry, instance, device));
    let mut candidates = examined.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    candidates.sort_by_key(|candidate| candidate.rank);
    Ok(candidates)
}

pub(super) fn extensions_of(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<Vec<vk::ExtensionProperties>> {
    // SAFETY: the device is the instance's.
    unsafe { instance.enumerate_device_extension_properties(physical) }
        .map_err(|code| failure("vkEnumerateDeviceExtensionProperties", code))
}

/// Before Mesa 25, lavapipe ends all of a shader's loops after 65,535 turns, and says nothing.
pub(super) fn cuts_loops_short(instance: &ash::Instance, physical: vk::PhysicalDevice) -> bool {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the device is the instance's, and has Vulkan 1.2.
    unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
    // Its `driverVersion` was long a constant.
    let info = driver.driver_info_as_c_str().unwrap_or_default().to_string_lossy();
    driver.driver_id == vk::DriverId::MESA_LLVMPIPE && is_before_mesa_25(&info)
}

fn is_before_mesa_25(info: &str) -> bool {
    let major =
        info.strip_prefix("Mesa ").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    major.is_some_and(|major| major < 25)
}

impl Candidate {
    fn examine(
        entry: &'static ash::Entry,
        instance: &'static ash::Instance,
        physical: vk::PhysicalDevice,
    ) -> Result<Option<Self>> {
        use vk::PhysicalDeviceType as Type;
        // SAFETY: the device is the instance's.
        let (properties, families) = unsafe {
            let properties = instance.get_physical_device_properties(physical);
            (properties, instance.get_physical_device_queue_family_properties(physical))
        };
        if properties.api_version < vk::API_VERSION_1_2 || cuts_loops_short(instance, physical) {
            return Ok(None);
        }
        let extensions = Features::extensions(&extensions_of(instance, physical)?);
        let (mut features, mask) =
            (Features::supported(instance, physical, &extensions), Mask::from_environment()?);
        features.retain(|name| !mask.hides(name));
        let computes = families
            .iter()
            .zip(0..)
            .filter(|(family, _)| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        // On NVIDIA's GPUs, a queue that can also draw gives kernels much less shared memory.
        let family = computes.min_by_key(|(family, _)| {
            let draws = family.queue_flags.contains(vk::QueueFlags::GRAPHICS);
            (std::cmp::Reverse(family.queue_count.min(MAX_QUEUES)), draws)
        });
        let family = family.map(|(family, index)| (family.queue_count.min(MAX_QUEUES), index));
        let order = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER];
        let rank = order.iter().position(|&kind| kind == properties.device_type);
        let has_required = REQUIRED.iter().all(|&name| features.contains(name));
        Ok(family.filter(|_| has_required).map(|(queue_count, family)| Self {
            entry,
            instance,
            physical,
            is_software: rank.is_none(),
            rank: rank.unwrap_or(order.len()),
            extensions,
            features,
            family,
            queue_count,
        }))
    }

    pub(super) fn open(&self, index: usize) -> Result<&'static Gpu> {
        // The first queue is kept for streams of high priority.
        let priority = |queue| if queue == 0 { 1.0 } else { 0.5 };
        let priorities: Vec<f32> = (0..self.queue_count).map(priority).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.family)
            .queue_priorities(&priorities)];
        let extensions: Vec<_> = self.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut features = Features::named(&self.features);
        let mut features = features.chain(&self.extensions);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: the device has all that is asked for, and nothing else knows of it or its queues.
        unsafe {
            let device = self.instance.create_device(self.physical, &info, None);
            let device = device.map_err(|code| failure("vkCreateDevice", code))?;
            let queues = (0..self.queue_count).map(|at| device.get_device_queue(self.family, at));
            let (queues, features) = (queues.collect(), self.features.clone());
            Gpu::new(
                (self.entry, self.instance.clone()),
                self.physical,
                device,
                (self.family, queues),
                features,
                index,
            )
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_mesa_is_known_by_its_description() {
        let all = ["Mesa 22.3.6 (LLVM 15.0.6)", "Mesa 24.3.4", "Mesa 25.0.0", "Mesa 26.2.3-1", ""];
        assert_eq!(all.map(super::is_before_mesa_25), [true, true, false, false, false]);
    }
}
