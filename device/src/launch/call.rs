use core::any::Any;
use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use std::boxed::Box;
use std::string::String;

use smallvec::SmallVec;

use super::{Access, Foreign, KernelInfo, Region, Shape, Use};
use crate::kernel::Kernel;
use crate::param::RawSlice;

/// A kernel with its arguments, as its wrapper returns it. Nothing runs until it is launched.
#[must_use = "a call does nothing until it is launched"]
pub struct Call<'a> {
    kernel: &'static KernelInfo,
    bytes: SmallVec<[MaybeUninit<u8>; 96]>,
    /// They last only for `'a`. If the type said so, dropping a call would count as using them, and
    /// its buffers would stay borrowed to the end of the statement that launches it.
    uses: SmallVec<[Use<'static>; 4]>,
    borrows: PhantomData<Use<'a>>,
    bound: usize,
    has_foreign: bool,
    error: Option<Box<ArgError>>,
}

/// What runs a [`Call`]: a stream, or a sequence that is being recorded.
///
/// `Library` lets the runtime implement this for another crate's streams.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot be launched on `{Self}`",
    note = "pass `&stream`, or the recorder of a sequence",
    note = "cust's streams need the feature `cust` of `warpsmith`, and a program that uses that crate, if only by `use warpsmith as _;`"
)]
pub trait Launcher<Library = ()> {
    /// Why a launch was refused.
    type Error;

    #[doc(hidden)]
    fn submit(&self, call: &Call<'_>, shape: Shape) -> Result<(), Self::Error>;
}

/// An argument that has the right type but cannot be passed.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct ArgError {
    pub param: &'static str,
    /// The cause and the cure.
    pub problem: String,
}

impl Call<'_> {
    /// Queues the kernel on a stream, or records it into a sequence. With cust's stream or memory, it
    /// also waits for the kernel, and gives its panic.
    ///
    /// `shape` is a count of threads, an extent `[x, y]` or `[x, y, z]` in threads, or a [`Shape`].
    #[inline]
    pub fn launch<L: Launcher<Library>, Library>(
        &self,
        on: &L,
        shape: impl Into<Shape>,
    ) -> Result<(), L::Error> {
        on.submit(self, shape.into())
    }

    /// Says that the launch writes every element of the parameter called `param`, and reads none
    /// before it has written it.
    ///
    /// Without this, a kernel counts as reading what it may write, so data that an earlier launch
    /// left failed stays failed. With it, that data is as good as the launch and its other inputs.
    /// It does nothing for a view with gaps between its elements, for segments, or for a `DisjointPart`.
    pub fn overwrites(mut self, param: &'static str) -> Self {
        let params = self.kernel.params;
        let is_named = |used: &&mut Use<'_>| {
            used.access == Access::Write && params[used.param as usize].name.as_str() == param
        };
        if self
            .uses
            .iter_mut()
            .filter(is_named)
            .map(|used| used.overwrites = !used.has_gaps)
            .count()
            == 0
        {
            let problem = "the kernel has no parameter of that name that it writes; give `overwrites` \
                           the name from the kernel's signature";
            self.error.get_or_insert(Box::new(ArgError { param, problem: problem.into() }));
        }
        self
    }
}

#[doc(hidden)]
impl<'a> Call<'a> {
    /// # Safety
    /// Before the call is launched, an argument must be bound to each of `K`'s parameters, in order.
    #[inline]
    pub unsafe fn new<K: Kernel>() -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::of(KernelInfo::of::<K>()) }
    }

    /// # Safety
    /// As for [`new`](Self::new).
    #[inline]
    pub unsafe fn of(kernel: &'static KernelInfo) -> Self {
        Self {
            kernel,
            bytes: SmallVec::new(),
            uses: SmallVec::new(),
            borrows: PhantomData,
            bound: 0,
            has_foreign: false,
            error: None,
        }
    }

    /// Appends the raw value of the next parameter.
    ///
    /// # Safety
    /// It is valid for that parameter, or the argument was rejected.
    #[inline(always)]
    pub unsafe fn push<R: Copy>(&mut self, raw: R) {
        // Written in place, because `extend_from_slice` costs a launch several calls of `memmove`.
        let len = self.bytes.len();
        if self.bytes.capacity() - len < size_of::<R>() {
            self.bytes.reserve(size_of::<R>());
        }
        // SAFETY: there is room for it, and the bytes need not be initialised.
        unsafe {
            self.bytes.as_mut_ptr().add(len).cast::<R>().write_unaligned(raw);
            self.bytes.set_len(len + size_of::<R>());
        }
        self.bound += 1;
    }

    /// Notes that the argument being bound uses `region`, and gives it as the kernel will see it.
    #[inline(always)]
    pub fn add_use<T>(&mut self, region: Region<'a>, access: Access) -> RawSlice<T> {
        let Region { memory, address, len } = region;
        let (bytes, param) = (len * size_of::<T>(), self.bound as u32);
        let used = Use {
            memory,
            address,
            bytes,
            param,
            access,
            has_gaps: false,
            overwrites: false,
            has_pieces: false,
        };
        // As in `push`, so that the optimiser can see where it goes.
        let count = self.uses.len();
        if count == self.uses.capacity() {
            self.uses.reserve(1);
        }
        // SAFETY: there is room for it. It is read only while the call is in use, and so within `'a`.
        unsafe {
            self.uses.as_mut_ptr().add(count).cast::<Use<'a>>().write(used);
            self.uses.set_len(count + 1);
        }
        // Only zero-sized elements can be this many, and indices must have room to step.
        if size_of::<T>() == 0 && len > isize::MAX as usize {
            self.reject(std::format!("it has {len} elements; pass at most {}", isize::MAX));
        }
        // A Rust slice is never null, though an empty buffer's address may be.
        let data = match bytes {
            0 => core::ptr::dangling_mut(),
            _ => core::ptr::with_exposed_provenance_mut(address as usize),
        };
        RawSlice { data, len }
    }

    /// Notes how the view of the latest use covers its memory.
    #[inline(always)]
    pub fn note_cover(&mut self, has_gaps: bool, has_pieces: bool) {
        if let Some(used) = self.uses.last_mut() {
            (used.has_gaps, used.has_pieces) = (has_gaps, has_pieces);
        }
    }

    /// Notes that the latest use is a matrix of these `rows` and `cols` in `len` elements.
    #[inline]
    pub fn note_shape(&mut self, (rows, cols): (usize, usize), len: usize) {
        let is_written = self.uses.last().is_some_and(|used| used.access == Access::Write);
        self.note_cover(rows.checked_mul(cols) != Some(len), is_written && rows != 0 && cols != 0);
    }

    /// As [`add_use`](Self::add_use), for a disjoint view of all the elements.
    #[inline(always)]
    pub fn add_disjoint<T>(&mut self, region: Region<'a>) -> RawSlice<T> {
        let raw = self.add_use(region, Access::Write);
        self.note_cover(false, raw.len != 0);
        raw
    }

    /// Notes that the argument being bound is [`Foreign`] memory.
    pub fn note_foreign(&mut self) {
        self.has_foreign = true;
    }

    #[inline]
    pub fn has_foreign(&self) -> bool {
        self.has_foreign
    }

    /// The same call, in which each use of [`Foreign`] memory has the runtime's `handle` for it.
    ///
    /// # Safety
    /// Each handle is of the memory that its use names.
    pub unsafe fn adopt<'b, E>(
        &'b self,
        mut handle: impl FnMut(&Use<'b>) -> Result<&'b (dyn Any + Send + Sync), E>,
    ) -> Result<Call<'b>, E> {
        let mut uses = self.uses.clone();
        for used in uses.iter_mut().filter(|used| used.memory.is::<Foreign>()) {
            // SAFETY: it is read only while the new call is in use, and so within `'b`.
            used.memory = unsafe { &*core::ptr::from_ref(handle(used)?) };
        }
        let (kernel, bytes, error) = (self.kernel, self.bytes.clone(), self.error.clone());
        let (bound, borrows) = (self.bound, PhantomData);
        Ok(Call { kernel, bytes, uses, borrows, bound, has_foreign: false, error })
    }

    /// Makes the launch fail because of the argument being bound.
    #[cold]
    pub fn reject(&mut self, problem: String) {
        let param = self.kernel.params[self.bound].name.as_str();
        self.error.get_or_insert(Box::new(ArgError { param, problem }));
    }

    #[inline]
    pub fn kernel(&self) -> &'static KernelInfo {
        self.kernel
    }

    /// The raw values of the parameters, one after the other with no gaps. They may be given to
    /// the kernel only if there is no error.
    #[inline]
    pub fn bytes(&self) -> Result<&[MaybeUninit<u8>], &ArgError> {
        self.error.as_deref().map_or(Ok(&self.bytes), Err)
    }

    /// Whether the kernel's lean entry may run a launch of this valid shape.
    #[inline]
    pub fn is_lean(&self, grid: &[u32; 3], block: &[u32; 3]) -> bool {
        // SAFETY: these are the raw values of this kernel's parameters.
        unsafe { (self.kernel.is_lean)(self.bytes.as_ptr().cast(), grid, block) }
    }

    #[inline]
    pub fn uses(&self) -> &[Use<'a>] {
        &self.uses
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&(self.kernel.instance)()).finish()
    }
}
