/// A size in one to three dimensions: `n`, `[x, y]` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size(#[doc(hidden)] pub [usize; 3]);

impl From<usize> for Size {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Size {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Size {
    fn from(size: [usize; 3]) -> Self {
        Self(size)
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Threads([usize; 3]),
    Blocks([usize; 3]),
}

/// How many threads a launch starts, and how they are grouped into blocks.
///
/// ```
/// # use warpsmith_device::Shape;
/// Shape::new(40, 256); // 40 blocks of 256 threads
/// Shape::threads([1920, 1080]).block([32, 8]); // enough such blocks to cover the picture
/// Shape::blocks(40).shared_bytes(64 << 10); // the block size is the kernel's or the device's
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Shape {
    #[doc(hidden)]
    pub extent: Extent,
    #[doc(hidden)]
    pub block: Option<[usize; 3]>,
    #[doc(hidden)]
    pub shared_bytes: usize,
}

impl Shape {
    /// A `grid` of blocks, each of `block` threads.
    pub fn new(grid: impl Into<Size>, block: impl Into<Size>) -> Self {
        Self::blocks(grid).block(block)
    }

    /// Enough whole blocks to have this many threads along each axis.
    pub fn threads(extent: impl Into<Size>) -> Self {
        Self { extent: Extent::Threads(extent.into().0), block: None, shared_bytes: 0 }
    }

    /// This many blocks along each axis.
    pub fn blocks(grid: impl Into<Size>) -> Self {
        Self { extent: Extent::Blocks(grid.into().0), block: None, shared_bytes: 0 }
    }

    /// Sets the threads in a block. Without it, the size is the one that the kernel fixes, or
    /// else the one that fills the device best.
    pub fn block(self, block: impl Into<Size>) -> Self {
        Self { block: Some(block.into().0), ..self }
    }

    /// Gives each block this much dynamic shared memory.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

impl<S: Into<Size>> From<S> for Shape {
    fn from(threads: S) -> Self {
        Self::threads(threads)
    }
}
