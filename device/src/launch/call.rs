use core::fmt;
use core::mem::MaybeUninit;
use std::boxed::Box;
use std::string::String;

use smallvec::SmallVec;

use super::{Access, Arg, KernelInfo, Region, Shape, Use};
use crate::kernel::Kernel;
use crate::param::Param;

/// A kernel with its arguments, as its wrapper returns it. Nothing runs until it is launched.
#[must_use = "a call does nothing until it is launched"]
pub struct Call<'a> {
    kernel: &'static KernelInfo,
    bytes: SmallVec<[MaybeUninit<u8>; 96]>,
    uses: SmallVec<[Use<'a>; 4]>,
    bound: usize,
    error: Option<Box<ArgError>>,
}

/// What runs a [`Call`]: a stream, or a sequence that is being recorded.
pub trait Launcher {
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
    /// Queues the kernel on a stream, or records it into a sequence.
    ///
    /// `shape` is a count of threads, an extent `[x, y]` or `[x, y, z]` in threads, or a [`Shape`].
    #[inline]
    pub fn launch<L: Launcher>(&self, on: &L, shape: impl Into<Shape>) -> Result<(), L::Error> {
        on.submit(self, shape.into())
    }
}

#[doc(hidden)]
impl<'a> Call<'a> {
    /// # Safety
    /// Before the call is launched, each of `K`'s parameters must be pushed, in order.
    #[inline]
    pub unsafe fn new<K: Kernel>() -> Self {
        let kernel = KernelInfo::of::<K>();
        Self { kernel, bytes: SmallVec::new(), uses: SmallVec::new(), bound: 0, error: None }
    }

    /// # Safety
    /// `P` must be the type of the kernel's next parameter.
    #[inline]
    pub unsafe fn push<P: Param<'static>>(&mut self, arg: impl Arg<'a, P>) {
        let raw = arg.bind(self);
        // SAFETY: any value can be viewed as its own, perhaps uninitialised, bytes.
        let bytes =
            unsafe { core::slice::from_raw_parts((&raw const raw).cast(), size_of_val(&raw)) };
        self.bytes.extend_from_slice(bytes);
        self.bound += 1;
    }

    /// Notes that the argument being bound uses `region`.
    #[inline]
    pub fn add_use(&mut self, region: Region<'a>, element_size: usize, access: Access) {
        let Region { memory, address, len } = region;
        let (bytes, param) = (len * element_size, self.bound as u32);
        self.uses.push(Use { memory, address, bytes, param, access });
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
