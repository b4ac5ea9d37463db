//! Finding and opening devices. This is the only place that lists the back ends.

use std::env;
use std::sync::Mutex;

use warpsmith_image::Arch;

use super::{Device, DeviceKind};
use crate::backend::Backend;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result, cpu};

const VARIABLE: &str = "WARPSMITH_DEVICE";

struct Provider {
    kind: DeviceKind,
    /// What a machine must have for it, as in "install ...".
    needs: &'static str,
    count: fn() -> Result<usize>,
    /// The device that may be taken without being named.
    default: fn() -> Result<Option<usize>>,
    open: fn(usize) -> Result<&'static dyn Backend>,
}

/// Best first.
const PROVIDERS: &[Provider] = &[
    #[cfg(feature = "cuda")]
    Provider {
        kind: DeviceKind::Cuda,
        needs: "NVIDIA's driver",
        count: crate::cuda::count,
        default: crate::cuda::first_supported,
        open: crate::cuda::open,
    },
    #[cfg(feature = "vulkan")]
    Provider {
        kind: DeviceKind::Vulkan,
        needs: crate::vulkan::NEEDS,
        count: crate::vulkan::count,
        default: || Ok(crate::vulkan::has_hardware()?.then_some(0)),
        open: crate::vulkan::open,
    },
    Provider {
        kind: DeviceKind::Cpu,
        needs: "nothing",
        count: || Ok(1),
        default: || Ok(Some(0)),
        open: cpu::open,
    },
    #[cfg(feature = "check")]
    Provider {
        kind: DeviceKind::Check,
        needs: "nothing",
        count: || Ok(1),
        default: || Ok(None),
        open: crate::check::open,
    },
];

static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());

impl Provider {
    fn device(&self, index: usize) -> Result<Device> {
        let mut open = lock(&OPEN);
        let is_it =
            |device: &&Device| device.kind() == self.kind && device.properties().index == index;
        if let Some(device) = open.iter().find(is_it) {
            return Ok(device.clone());
        }
        let device = Device::new((self.open)(index)?);
        open.push(device.clone());
        Ok(device)
    }
}

impl Device {
    /// The device that `WARPSMITH_DEVICE` names, spelt as for [`open`](Self::open); without that
    /// variable a CUDA GPU of `sm_75` or later, else a Vulkan GPU that is not a software renderer,
    /// else the CPU.
    ///
    /// A driver that is present but broken is an error, not a reason to take the CPU.
    pub fn best() -> Result<Self> {
        crate::fork::watch()?;
        if let Some(selector) = env::var_os(VARIABLE).filter(|selector| !selector.is_empty()) {
            return Self::open(&selector.to_string_lossy())
                .map_err(|error| Error::new(error.kind(), format!("{VARIABLE}: {error}")));
        }
        for provider in PROVIDERS {
            if let Some(index) = (provider.default)()? {
                return provider.device(index);
            }
        }
        unreachable!("there is always a CPU")
    }

    /// Whether `WARPSMITH_DEVICE` names the checker. Where tensors say which device to use, that is all
    /// it can ask for.
    #[doc(hidden)]
    pub fn is_checker_wanted() -> Result<bool> {
        let selector = env::var_os(VARIABLE).unwrap_or_default();
        match selector.to_string_lossy().split(':').next().unwrap_or_default() {
            "check" => Ok(true),
            "" | "cpu" | "cuda" | "vulkan" => Ok(false),
            _ => Err(Error::new(
                ErrorKind::NoDevice,
                format!("{VARIABLE}: {selector:?} names no device; write `check`, or unset it"),
            )),
        }
    }

    /// The device that `selector` names: a back end and perhaps an index, as in `cuda`, `cuda:1`
    /// or `cpu`.
    pub fn open(selector: &str) -> Result<Self> {
        crate::fork::watch()?;
        let missing = |message: String| Error::new(ErrorKind::NoDevice, message);
        let (kind, index) = selector.split_once(':').unwrap_or((selector, "0"));
        let provider = PROVIDERS.iter().find(|provider| provider.kind.to_string() == kind);
        let (Some(provider), Ok(index)) = (provider, index.parse::<usize>()) else {
            let kinds: Vec<_> = PROVIDERS.iter().map(|known| format!("`{}`", known.kind)).collect();
            return Err(missing(format!(
                "`{selector}` names no device; write one of {}, with `:1` for the second of a \
                 kind (a GPU back end is listed only if its Cargo feature is on)",
                kinds.join(", ")
            )));
        };
        match (provider.count)()? {
            count if index < count => provider.device(index),
            0 => Err(missing(format!(
                "cannot open `{selector}`: this machine has no {kind} device, or no driver for \
                 it; install {}, or choose `cpu`",
                provider.needs
            ))),
            count => Err(missing(format!(
                "cannot open `{selector}`: this machine has {count} {kind} device(s); choose an \
                 index below {count}"
            ))),
        }
    }

    /// How many devices of a `kind` this machine has.
    pub fn count(kind: DeviceKind) -> Result<usize> {
        crate::fork::watch()?;
        let provider = PROVIDERS.iter().find(|provider| provider.kind == kind);
        provider.map_or(Ok(0), |provider| (provider.count)())
    }

    /// Every device of this machine, best first, without the checker. A GPU is listed once for each
    /// back end that drives it.
    pub fn all() -> Result<Vec<Self>> {
        crate::fork::watch()?;
        let mut devices = Vec::new();
        for provider in PROVIDERS.iter().filter(|provider| provider.kind != DeviceKind::Check) {
            for index in 0..(provider.count)()? {
                devices.push(provider.device(index)?);
            }
        }
        let is_too_old = |(major, minor)| !Arch::OLDEST.runs_on(10 * major + minor);
        devices
            .sort_by_key(|device| device.properties().compute_capability.is_some_and(is_too_old));
        Ok(devices)
    }

    /// The same hardware as another device, with its own images and books. It is never closed.
    #[cfg(feature = "testing")]
    pub fn isolated(&self) -> Result<Self> {
        self.isolated_as(self.properties().clone())
    }

    /// An [`isolated`](Self::isolated) device that reports other properties, so that code which
    /// chooses by them takes another device's path.
    #[cfg(feature = "testing")]
    pub fn isolated_as(&self, properties: super::Properties) -> Result<Self> {
        let provider = PROVIDERS.iter().find(|provider| provider.kind == self.kind());
        let open = provider.expect("a provider opened this device").open;
        Ok(Self::with_properties(open(self.properties().index)?, Box::leak(properties.into())))
    }
}
