use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

use super::raw::RawStrided;

/// Evenly spaced elements to read, such as a column of a [`Matrix`](crate::Matrix).
pub struct Strided<'a, T>(RawStrided<T>, PhantomData<&'a [T]>);

/// Evenly spaced elements that one thread owns.
pub struct StridedMut<'a, T>(RawStrided<T>, PhantomData<&'a mut [T]>);

impl<T> Copy for Strided<'_, T> {}
impl<T> Clone for Strided<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> Strided<'a, T> {
    /// Every `stride`-th element of `elements`, starting with the first.
    ///
    /// # Panics
    /// If `stride` is 0.
    #[inline(always)]
    #[track_caller]
    pub fn new(elements: &'a [T], stride: usize) -> Self {
        assert!(stride > 0, "a stride must be at least 1");
        let (data, len) = (elements.as_ptr().cast_mut(), elements.len().div_ceil(stride));
        Self(RawStrided { data, len, stride }, PhantomData)
    }

    /// # Safety
    /// The elements can be read for `'a`.
    #[inline(always)]
    pub(super) unsafe fn from_raw(raw: RawStrided<T>) -> Self {
        Self(raw, PhantomData)
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, if there is one.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<&'a T> {
        // SAFETY: the view borrows its elements.
        self.0.get(index).map(|element| unsafe { &*element })
    }

    /// The elements in order, with no bounds checks.
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a T> + ExactSizeIterator + Clone {
        // SAFETY: the view borrows its elements.
        self.0.iter().map(|element| unsafe { &*element })
    }
}

impl<T> Index<usize> for Strided<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the view borrows its elements.
        unsafe { &*self.0.index(index) }
    }
}

impl<T> StridedMut<'_, T> {
    /// # Safety
    /// The elements are distinct, and only this view uses them while it lives.
    #[inline(always)]
    pub(super) unsafe fn new(raw: RawStrided<T>) -> Self {
        Self(raw, PhantomData)
    }

    /// The same elements, to read.
    #[inline(always)]
    pub fn as_strided(&self) -> Strided<'_, T> {
        Strided(self.0, PhantomData)
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in order, with no bounds checks.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> + ExactSizeIterator {
        // SAFETY: the view owns its elements, and each comes once.
        self.0.iter().map(|element| unsafe { &mut *element })
    }
}

impl<T> Index<usize> for StridedMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the view owns its elements.
        unsafe { &*self.0.index(index) }
    }
}

impl<T> IndexMut<usize> for StridedMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: the view owns its elements.
        unsafe { &mut *self.0.index(index) }
    }
}
