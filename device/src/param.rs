/// A type that a kernel can take.
///
/// # Safety
/// Sealed.
pub unsafe trait Param<'k>: Sized {
    #[doc(hidden)]
    type Raw: Copy + 'static;
}
