//! A device's images, and the kernels that have been found in them.

use std::sync::{Mutex, OnceLock};

use warpsmith_device::Call;
use warpsmith_device::launch::KernelInfo;
use warpsmith_image::{Image, Kernel};

use super::{Footprint, Kernels, compare, dims};
use crate::backend::{Backend, Dims, Function, Module};
use crate::sync::lock;
use crate::{Device, Error, ErrorKind, Result};

const BUCKET_BITS: u32 = 9;

type Load = fn(&'static dyn Backend, &'static Image) -> Result<Box<dyn Module>>;
type Link = OnceLock<&'static Resolved>;

pub(crate) struct Registry {
    backend: &'static dyn Backend,
    /// A hash table that only grows, so that a launch reads it without a lock.
    resolved: [Link; 1 << BUCKET_BITS],
    /// Loaded images come before those that wait for their first use.
    images: Mutex<Vec<Entry>>,
    /// Images to load on first use; under their own lock, so that offering never waits for a load.
    offered: Mutex<Vec<Kernels>>,
}

struct Entry {
    bytes: &'static [u8],
    image: &'static Image,
    module: Option<Box<dyn Module>>,
}

/// A kernel that has been checked against its image.
pub(crate) struct Resolved {
    pub(super) info: &'static KernelInfo,
    pub(super) function: Box<dyn Function>,
    /// The entry for lean launches, which takes any block that the other does.
    lean: Option<Box<dyn Function>>,
    /// The stored form of its image; empty for a kernel that runs from the host's build alone.
    pub(super) image: &'static [u8],
    pub(super) static_shared_bytes: u32,
    pub(super) max_threads: u32,
    /// The block size for launches that name none.
    pub(super) best_threads: u32,
    /// What the GPU compilation found out about it, if an image has it.
    compiled: Option<&'static Kernel>,
    footprint: OnceLock<Footprint>,
    next: Link,
}

impl Resolved {
    /// Fills an empty link. The images' lock is held.
    fn insert(link: &Link, info: &'static KernelInfo, found: Found) -> Result<&'static Self> {
        let Found { function, lean, image, compiled } = found;
        let static_shared_bytes = function.static_shared_bytes();
        let max_threads = match info.options.max_threads {
            0 => function.max_threads(),
            asked => function.max_threads().min(asked),
        };
        let lean = lean.filter(|lean| lean.max_threads() >= max_threads);
        let best_threads = dims::best_threads(&*function, max_threads)?;
        let next = Link::new();
        let kernel = Resolved {
            info,
            function,
            lean,
            image,
            static_shared_bytes,
            max_threads,
            best_threads,
            compiled,
            footprint: OnceLock::new(),
            next,
        };
        Ok(link.get_or_init(|| Box::leak(Box::new(kernel))))
    }

    #[inline]
    pub(super) fn footprint(&self, device: &Device) -> &Footprint {
        let of = |kernel| Footprint::of(device, kernel);
        self.footprint.get_or_init(|| self.compiled.map(of).unwrap_or_default())
    }

    #[inline]
    pub(super) fn entry_for(&self, call: &Call<'_>, dims: Dims) -> &dyn Function {
        // The call counts warps of 32, and a device's may be narrower.
        let threads = dims.grid.into_iter().chain(dims.block).map(u64::from).product::<u64>();
        let fits = || u32::try_from(threads).is_ok() && call.is_lean(dims.grid, dims.block);
        let lean = self.lean.as_ref().filter(|_| fits());
        &**lean.unwrap_or(&self.function)
    }
}

struct Found {
    compiled: Option<&'static Kernel>,
    image: &'static [u8],
    function: Box<dyn Function>,
    lean: Option<Box<dyn Function>>,
}

impl Registry {
    pub(crate) fn new(backend: &'static dyn Backend) -> Self {
        let resolved = [const { OnceLock::new() }; _];
        Self { backend, resolved, images: Mutex::default(), offered: Mutex::default() }
    }

    pub(crate) fn load(&self, kernels: Kernels) -> Result<()> {
        let mut images = lock(&self.images);
        let index = decode(&mut images, kernels)?;
        if let Err(error) = self.module(&mut images[index], Backend::load) {
            images.remove(index);
            return Err(error);
        }
        images.sort_by_key(|entry| entry.module.is_none());
        Ok(())
    }

    pub(crate) fn register(&self, kernels: Kernels) {
        let mut offered = lock(&self.offered);
        if !offered.iter().any(|known| std::ptr::eq(known.0, kernels.0)) {
            offered.push(kernels);
        }
    }

    pub(crate) fn loaded_names(&self) -> Vec<&'static str> {
        let images = lock(&self.images);
        images.iter().filter(|entry| entry.module.is_some()).map(|e| &*e.image.name).collect()
    }

    #[inline]
    pub(super) fn find(&self, info: &'static KernelInfo) -> Result<&'static Resolved> {
        self.lookup(info).or_else(|_| self.resolve(info))
    }

    /// The kernel, or else the empty link at which it belongs.
    #[inline]
    fn lookup(&self, info: &'static KernelInfo) -> Result<&'static Resolved, &Link> {
        let hash = (std::ptr::from_ref(info).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut link = &self.resolved[(hash >> (64 - BUCKET_BITS)) as usize];
        while let Some(&kernel) = link.get() {
            if std::ptr::eq(kernel.info, info) {
                return Ok(kernel);
            }
            link = &kernel.next;
        }
        Err(link)
    }

    #[cold]
    fn resolve(&self, info: &'static KernelInfo) -> Result<&'static Resolved> {
        crate::fork::forbid()?;
        let mut images = lock(&self.images);
        let link = match self.lookup(info) {
            Ok(kernel) => return Ok(kernel),
            Err(link) => link,
        };
        Resolved::insert(link, info, self.function(&mut images, info)?)
    }

    /// Adds a kernel that is in no image.
    #[cfg(feature = "cuda")]
    pub(crate) fn adopt(
        &self,
        info: &'static KernelInfo,
        function: Box<dyn Function>,
    ) -> Result<()> {
        let _images = lock(&self.images);
        let Err(link) = self.lookup(info) else { return Ok(()) };
        Resolved::insert(link, info, Found { function, lean: None, image: &[], compiled: None })
            .map(drop)
    }

    fn function(&self, images: &mut Vec<Entry>, info: &'static KernelInfo) -> Result<Found> {
        let instance = (info.instance)();
        let mut offered = lock(&self.offered).clone().into_iter();
        let mut mismatch = None;
        for index in 0.. {
            while index == images.len()
                && let Some(kernels) = offered.next()
            {
                decode(images, kernels)?;
            }
            let Some(entry) = images.get_mut(index) else { break };
            let (image, bytes) = (entry.image, entry.bytes);
            let entry_of = |lean| {
                image
                    .kernels
                    .iter()
                    .find(|kernel| kernel.instance == instance && kernel.is_lean() == lean)
            };
            if let Some(kernel) = entry_of(false) {
                match compare::check(info, kernel, &image.name) {
                    Ok(()) => {
                        let module = self.module(entry, Backend::load_on_demand)?;
                        let lean = entry_of(true).filter(|_| module.has_lean_entries());
                        return Ok(Found {
                            function: module.function(info, kernel)?,
                            image: bytes,
                            compiled: Some(kernel),
                            lean: lean.map(|lean| module.function(info, lean)).transpose()?,
                        });
                    }
                    Err(error) => mismatch = Some(error),
                }
            }
        }
        if let Some(error) = mismatch {
            return Err(error);
        }
        let function = self.backend.host_function(info);
        let function = function.ok_or_else(|| not_found(images, instance))?;
        Ok(Found { function, lean: None, image: &[], compiled: None })
    }

    fn module<'e>(&self, entry: &'e mut Entry, load: Load) -> Result<&'e dyn Module> {
        let module = match entry.module.take() {
            Some(module) => module,
            None => {
                crate::trace::span!("load", entry.image.name);
                load(self.backend, entry.image)?
            }
        };
        Ok(&**entry.module.insert(module))
    }
}

/// The index of the image's entry, which is added if it is new.
fn decode(images: &mut Vec<Entry>, Kernels(bytes): Kernels) -> Result<usize> {
    let is_same = |entry: &Entry| std::ptr::eq(entry.bytes, bytes) || entry.bytes == bytes;
    if let Some(index) = images.iter().position(is_same) {
        return Ok(index);
    }
    let image = Image::decode(bytes)
        .map_err(|error| Error::new(ErrorKind::Image, format!("cannot load kernels: {error}")))?;
    images.push(Entry { bytes, image: Box::leak(Box::new(image)), module: None });
    Ok(images.len() - 1)
}

fn not_found(images: &[Entry], instance: &str) -> Error {
    let names: Vec<_> = images.iter().map(|entry| format!("`{}`", entry.image.name)).collect();
    let loaded = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let message = format!(
        "cannot launch `{instance}`: no loaded image has it (loaded: {loaded}); call \
         `device.load(include_kernels!(..))` for its crate and, if it is generic, list this \
         instance with `instantiate!` in a kernel crate"
    );
    Error::new(ErrorKind::Image, message)
}
