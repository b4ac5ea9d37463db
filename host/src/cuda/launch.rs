//! Launches a kernel.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use warpsmith_device::launch::KernelInfo;
use warpsmith_image::abi::{KernelOptions, PRODUCERS, ParamKind};
use warpsmith_image::{Arch, Kernel, TensorMap};

use super::api::CUlaunchAttributeID::*;
use super::api::{
    CUfunction, CUfunction_attribute, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
    CUstream, SUCCESS,
};
use super::context::{Handle, call};
use super::hidden_maps::HiddenMaps;
use super::{Cuda, api};
use crate::Result;
use crate::backend::{Dims, Function, Launch};

/// A kernel must opt in to more shared memory than this.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// The first driver whose graphs can hold launches that overlap.
const OVERLAP_SINCE: i32 = 12_030;
/// The handles up to this one stand for a default stream of whichever context is current.
const LAST_DEFAULT_STREAM: usize = 2;

pub(super) struct CudaFunction {
    pub(super) cuda: &'static Cuda,
    pub(super) raw: Handle<CUfunction>,
    /// Its place among the device's kernels, which is its launches' tag.
    pub(super) index: u64,
    /// Where each of the entry's parameters lies in a call's bytes.
    pub(super) offsets: Box<[usize]>,
    tensor_maps: &'static [TensorMap],
    /// The threads that each block has beyond those that a launch asks for.
    pub(super) producers: u32,
    arch: Option<Arch>,
    attributes: Box<[CUlaunchAttribute]>,
    pub(super) max_threads: u32,
    pub(super) static_shared_bytes: u32,
    pub(super) has_large_shared: AtomicBool,
}

fn attribute(id: CUlaunchAttributeID, words: &[u32]) -> CUlaunchAttribute {
    let mut value = [0; 16];
    value[..words.len()].copy_from_slice(words);
    CUlaunchAttribute { id, pad: [0; _], value }
}

fn param_offsets(info: &KernelInfo, derived: usize) -> Box<[usize]> {
    let (mut offsets, mut start) = (Vec::new(), 0);
    for param in info.params {
        let size = param.size as usize;
        let is_whole = matches!(param.kind, ParamKind::Value | ParamKind::Constant);
        offsets.extend((start..start + size).step_by(if is_whole { size.max(1) } else { 8 }));
        start += size;
    }
    offsets.extend((start..).step_by(size_of::<u32>()).take(derived));
    offsets.into()
}

impl CudaFunction {
    /// Prepares the loaded function `raw`, which is the kernel that `info` describes. If it comes
    /// from an image, `code` has its architecture and its entry there.
    pub(super) fn new(
        cuda: &'static Cuda,
        raw: CUfunction,
        info: &KernelInfo,
        index: u64,
        code: Option<(Arch, &'static Kernel)>,
    ) -> Result<Self> {
        let (options, arch) = (info.options, code.map(|code| code.0));
        let cluster = (options.cluster[0] != 0).then(|| options.cluster.map(|size| size.max(1)));
        let is_cooperative = options.flags & KernelOptions::COOPERATIVE != 0;
        let overlaps = arch.is_some_and(|arch| options.overlaps_on(arch.level))
            && cuda.driver_version()? >= OVERLAP_SINCE
            && std::env::var_os("WARPSMITH_OVERLAP").is_none_or(|value| value != "0");
        let attributes = [
            cluster.map(|size| attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &size)),
            is_cooperative.then(|| attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &[1])),
            overlaps
                .then(|| attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, &[1])),
        ];
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and `value` is writable.
            unsafe { call!(cuda.context, cuFuncGetAttribute(&mut value, attribute, raw)) }
                .map(|()| value as u32)
        };
        let max_threads = get(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let static_shared_bytes = get(CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let with_tma = code.filter(|code| code.0 == TensorMap::ARCH).map(|code| code.1);
        Ok(Self {
            cuda,
            raw: Handle(raw),
            index,
            offsets: param_offsets(info, code.map_or(0, |code| code.1.derived_count())),
            tensor_maps: with_tma.map_or(&[], |kernel| &kernel.tensor_maps),
            producers: if with_tma.is_some_and(|kernel| kernel.has_producers) {
                PRODUCERS
            } else {
                0
            },
            attributes: attributes.into_iter().flatten().collect(),
            arch,
            max_threads,
            static_shared_bytes,
            has_large_shared: AtomicBool::new(false),
        })
    }

    pub(super) fn is_cooperative(&self) -> bool {
        self.attributes.iter().any(|attribute| attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    }

    /// Gives `action` the array of pointers to the launch's parameters, the hidden ones included.
    #[inline(always)]
    pub(super) fn with_params<T>(
        &self,
        launch: &Launch<'_>,
        state: u64,
        action: impl FnOnce(*mut *mut c_void) -> T,
    ) -> T {
        let hidden = [state, self.index];
        let (count, mut few) = (self.offsets.len(), [MaybeUninit::<*const c_void>::uninit(); 32]);
        let (maps, mut many);
        // The driver reads only as many as the entry has, so a plain kernel never sees the last two.
        let params = if self.tensor_maps.is_empty() && count <= few.len() - 2 {
            for (param, &at) in few.iter_mut().zip(&self.offsets) {
                param.write(launch.args.as_ptr().wrapping_add(at).cast());
            }
            few[count].write(ptr::from_ref(&hidden[0]).cast());
            few[count + 1].write(ptr::from_ref(&hidden[1]).cast());
            few.as_mut_ptr().cast()
        } else {
            maps = (!self.tensor_maps.is_empty())
                .then(|| HiddenMaps::new(&self.cuda.context, self.tensor_maps, &launch.args));
            many = self.params_with(launch, maps.as_ref(), &hidden);
            many.as_mut_ptr()
        };
        action(params)
    }

    #[inline(never)]
    fn params_with(
        &self,
        launch: &Launch<'_>,
        maps: Option<&HiddenMaps>,
        hidden: &[u64; 2],
    ) -> Vec<*mut c_void> {
        fn pointer<T>(value: &T) -> *mut c_void {
            ptr::from_ref(value).cast_mut().cast()
        }
        let own = self.offsets.iter().map(|&at| launch.args[at..].as_ptr().cast_mut().cast());
        let maps =
            maps.iter().flat_map(|it| it.maps.iter().map(pointer).chain([pointer(&it.valid)]));
        own.chain(maps).chain(hidden.iter().map(pointer)).collect()
    }

    /// # Safety
    /// `launch` is of this function with valid arguments, `stream` is live, and `state` is the
    /// address of a fresh launch state. If the kernel is not cooperative it may be 0, and a panic
    /// is then a fault of the device.
    #[inline(always)]
    pub(super) unsafe fn launch(
        &self,
        launch: &Launch<'_>,
        stream: CUstream,
        state: u64,
    ) -> Result<()> {
        let (context, Dims { grid, block, shared_bytes }) = (&self.cuda.context, launch.dims);
        self.allow_shared(shared_bytes)?;
        let config = &CUlaunchConfig {
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0] + self.producers,
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: shared_bytes,
            hStream: stream,
            attrs: self.attributes.as_ptr(),
            numAttrs: self.attributes.len() as u32,
        };
        // SAFETY: `params` has a pointer for each of the entry's parameters.
        self.with_params(
            launch,
            state,
            #[inline(always)]
            move |params| unsafe {
                let extra = ptr::null_mut();
                // Asking the driver for the context costs a launch dearly. Under another context, a
                // launch on a stream that names its own either works or queues nothing.
                if context.is_likely_bound()
                    && stream.addr() > LAST_DEFAULT_STREAM
                    && api::cuLaunchKernelEx(config, self.raw.0, params, extra) == SUCCESS
                {
                    return Ok(());
                }
                call!(context, cuLaunchKernelEx(config, self.raw.0, params, extra))
            },
        )
    }

    #[inline(always)]
    fn allow_shared(&self, dynamic_bytes: u32) -> Result<()> {
        let is_allowed = dynamic_bytes + self.static_shared_bytes <= DEFAULT_SHARED_BYTES
            || self.has_large_shared.load(Ordering::Acquire);
        if is_allowed { Ok(()) } else { self.allow_all_shared() }
    }

    #[cold]
    fn allow_all_shared(&self) -> Result<()> {
        let most = (self.cuda.properties.max_shared_bytes - self.static_shared_bytes) as i32;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        unsafe { call!(self.cuda.context, cuFuncSetAttribute(self.raw.0, attribute, most)) }?;
        self.has_large_shared.store(true, Ordering::Release);
        Ok(())
    }
}

impl Function for CudaFunction {
    fn arch(&self) -> Option<Arch> {
        self.arch
    }

    fn max_threads(&self) -> u32 {
        self.max_threads - self.producers
    }

    fn static_shared_bytes(&self) -> u32 {
        self.static_shared_bytes
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        self.allow_shared(shared_bytes)?;
        let (mut blocks, shared) = (0, shared_bytes as usize);
        let threads = (threads + self.producers) as i32;
        // SAFETY: the function is loaded, and `blocks` is writable.
        unsafe {
            call!(
                self.cuda.context,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut blocks,
                    self.raw.0,
                    threads,
                    shared
                )
            )
        }?;
        Ok(blocks as u32 * self.cuda.properties.multiprocessors)
    }
}
