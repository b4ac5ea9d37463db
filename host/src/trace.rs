//! Marks what the runtime is doing, for the features `tracing` and `nvtx`. Without them it is free.

/// Marks the rest of the enclosing block as an operation on a subject, which is `Display`.
macro_rules! span {
    ($operation:literal, $subject:expr) => {
        #[cfg(feature = "tracing")]
        let _span = tracing::debug_span!(target: "warpsmith", $operation, what = %$subject).entered();
        #[cfg(feature = "nvtx")]
        let _range = $crate::trace::Range::open(format_args!("{} {}", $operation, $subject));
    };
}

pub(crate) use span;

/// A range on the calling thread, which is the kind that `ncu` ties launches to.
#[cfg(feature = "nvtx")]
pub(crate) struct Range(());

#[cfg(feature = "nvtx")]
impl Range {
    pub(crate) fn open(name: std::fmt::Arguments<'_>) -> Self {
        nvtx::range_push!("{name}");
        Self(())
    }
}

#[cfg(feature = "nvtx")]
impl Drop for Range {
    fn drop(&mut self) {
        nvtx::range_pop!();
    }
}
