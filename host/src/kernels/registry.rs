//! The kernels that have been found in a device's images.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::{iter, ptr};

use warpsmith_device::launch::{KernelInfo, linked};
use warpsmith_image::Kernel;

use super::dims::Lines;
use super::entries::LeanEntry;
use super::images::{Entry, Images};
use super::{Footprint, Kernels, dims, instance};
use crate::backend::{Backend, Function};
use crate::sync::lock;
use crate::{Device, ErrorKind, Properties, Result};

const BUCKET_BITS: u32 = 9;

type Link = OnceLock<&'static Resolved>;

pub(crate) struct Registry {
    backend: &'static dyn Backend,
    /// A hash table that only grows, so that a launch reads it without a lock.
    resolved: [Link; 1 << BUCKET_BITS],
    images: Mutex<Images>,
    /// Images to load on first use; under their own lock, so that offering never waits for a load.
    offered: Mutex<Vec<Kernels>>,
}

/// A kernel that has been checked against its image.
pub(crate) struct Resolved {
    pub(super) info: &'static KernelInfo,
    pub(super) function: Box<dyn Function>,
    /// The entries for some launches, the fastest first.
    pub(super) lean: Vec<LeanEntry>,
    /// The stored form of its image; empty for a kernel that runs from the host's build alone.
    pub(super) image: &'static [u8],
    pub(super) static_shared_bytes: u32,
    pub(super) max_threads: u32,
    /// The block size for launches that name none.
    pub(super) best_threads: u32,
    pub(super) lines: Lines,
    /// What the GPU compilation found out about it, if an image has it.
    compiled: Option<&'static Kernel>,
    footprint: OnceLock<Footprint>,
    /// Its canonical name.
    name: String,
    /// Cleared when another image with this kernel is loaded, so that the choice is made again.
    is_current: AtomicBool,
    next: Link,
}

impl Resolved {
    /// Fills an empty link. The images' lock is held.
    fn insert(
        link: &Link,
        device: &Properties,
        info: &'static KernelInfo,
        found: Found,
    ) -> Result<&'static Self> {
        let Found { function, mut lean, image, compiled } = found;
        let static_shared_bytes = function.static_shared_bytes();
        let max_threads = match info.options.max_threads {
            0 => function.max_threads(),
            asked => function.max_threads().min(asked),
        };
        lean.retain(|entry| entry.max_threads() >= max_threads);
        let best_threads = dims::best_threads(&*function, max_threads)?;
        let next = Link::new();
        let mut kernel = Resolved {
            info,
            function,
            lean,
            image,
            static_shared_bytes,
            max_threads,
            best_threads,
            lines: Lines::default(),
            compiled,
            footprint: OnceLock::new(),
            name: instance::canonical((info.instance)()),
            is_current: AtomicBool::new(true),
            next,
        };
        kernel.lines = Lines::of(&kernel, device);
        Ok(link.get_or_init(|| Box::leak(Box::new(kernel))))
    }

    #[inline]
    pub(super) fn footprint(&self, device: &Device) -> &Footprint {
        let of = |kernel| Footprint::of(device, kernel);
        self.footprint.get_or_init(|| self.compiled.map(of).unwrap_or_default())
    }
}

struct Found {
    compiled: Option<&'static Kernel>,
    image: &'static [u8],
    function: Box<dyn Function>,
    lean: Vec<LeanEntry>,
}

impl Registry {
    pub(crate) fn new(backend: &'static dyn Backend) -> Self {
        let resolved = [const { OnceLock::new() }; _];
        Self {
            backend,
            resolved,
            images: Mutex::default(),
            offered: Mutex::new(linked::images().map(Kernels).collect()),
        }
    }

    pub(crate) fn load(&self, kernels: Kernels) -> Result<()> {
        let mut images = lock(&self.images);
        let index = images.add(kernels)?;
        images.0[index].was_wanted |= images.0[index].module.is_some();
        images.0[index].was_loaded = true;
        if index == 0 && images.0[0].module.is_some() {
            return Ok(());
        }
        let mut entry = images.0.remove(index);
        entry.module(self.backend, Backend::load)?;
        for kernel in self.resolved.iter().flat_map(chain) {
            if !ptr::eq(kernel.image, entry.bytes) && entry.kernels.contains_key(&kernel.name) {
                kernel.is_current.store(false, Relaxed);
            }
        }
        images.0.insert(0, entry);
        Ok(())
    }

    pub(crate) fn register(&self, kernels: Kernels) {
        let mut offered = lock(&self.offered);
        if !offered.iter().any(|known| ptr::eq(known.0, kernels.0)) {
            offered.push(kernels);
            // It may be another build of any of them.
            let compiled = self.resolved.iter().flat_map(chain).filter(|it| it.compiled.is_some());
            compiled.for_each(|kernel| kernel.is_current.store(false, Relaxed));
        }
    }

    #[cfg(feature = "testing")]
    pub(crate) fn loaded_names(&self) -> Vec<&'static str> {
        let images = lock(&self.images);
        images.0.iter().filter(|entry| entry.module.is_some()).map(|e| &*e.image.name).collect()
    }

    #[inline]
    pub(super) fn find(&self, info: &'static KernelInfo) -> Result<&'static Resolved> {
        self.lookup(info).or_else(|_| self.resolve(info))
    }

    #[inline]
    fn bucket(&self, info: &'static KernelInfo) -> &Link {
        let hash = (ptr::from_ref(info).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.resolved[(hash >> (64 - BUCKET_BITS)) as usize]
    }

    /// The kernel, or else the empty link at which it belongs.
    #[inline]
    fn lookup(&self, info: &'static KernelInfo) -> Result<&'static Resolved, &Link> {
        let mut link = self.bucket(info);
        while let Some(&kernel) = link.get() {
            if ptr::eq(kernel.info, info) && kernel.is_current.load(Relaxed) {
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
        let offered = lock(&self.offered).clone();
        let count = offered.len();
        let kernel = self.choose(&mut images, link, info, offered)?;
        // An image that was offered meanwhile has not been compared.
        let now = lock(&self.offered);
        kernel.is_current.store(kernel.compiled.is_none() || now.len() == count, Relaxed);
        Ok(kernel)
    }

    fn choose(
        &self,
        images: &mut Images,
        link: &Link,
        info: &'static KernelInfo,
        offered: Vec<Kernels>,
    ) -> Result<&'static Resolved> {
        let name = instance::canonical((info.instance)());
        let Some(entry) = images.choose(info, &name, offered)? else {
            // What every GPU would refuse does not pass on the CPU.
            let function =
                self.backend.host_function(info).filter(|_| !images.should_have(info, &name));
            let function = function.ok_or_else(|| images.not_found((info.instance)()))?;
            return Resolved::insert(
                link,
                self.backend.properties(),
                info,
                Found { function, lean: Vec::new(), image: &[], compiled: None },
            );
        };
        let is_same =
            |kernel: &&Resolved| ptr::eq(kernel.info, info) && ptr::eq(kernel.image, entry.bytes);
        if let Some(kernel) = chain(self.bucket(info)).find(is_same) {
            return Ok(kernel);
        }
        Resolved::insert(link, self.backend.properties(), info, self.functions(entry, info, &name)?)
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
        Resolved::insert(
            link,
            self.backend.properties(),
            info,
            Found { function, lean: Vec::new(), image: &[], compiled: None },
        )
        .map(drop)
    }

    fn functions(&self, entry: &mut Entry, info: &'static KernelInfo, name: &str) -> Result<Found> {
        let (general, others) = entry.kernel(info, name).expect("the image was chosen for it");
        let (image, module) = (entry.bytes, entry.module(self.backend, Backend::load_on_demand)?);
        let (function, mut lean) = (module.function(info, general)?, Vec::new());
        for kernel in others.into_iter().filter(|_| module.has_lean_entries()) {
            let terms = kernel.lean.as_ref().expect("only one entry is general");
            match module.function(info, kernel) {
                // The general entry does for any launch.
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                function => lean.extend(LeanEntry::new(function?, terms)?),
            }
        }
        Ok(Found { function, image, compiled: Some(general), lean })
    }
}

/// The kernels in one bucket.
fn chain(first: &Link) -> impl Iterator<Item = &'static Resolved> {
    iter::successors(first.get().copied(), |kernel| kernel.next.get().copied())
}
