//! The tag that a GPU launch carries, and the reading of the fault that comes back with it.

use warpsmith_image::abi::Fault;
use warpsmith_image::{Kernel, PanicSite};

use crate::KernelPanic;

const INDEX_BITS: u32 = 24;

/// A replay's position is not known when its tags are fixed.
pub(crate) const UNKNOWN_POSITION: u64 = 0;

/// Names a launch's kernel and position. A position that wraps only makes a panic count earlier.
#[inline]
pub(crate) fn tag(kernel: u64, position: u64) -> u64 {
    position << INDEX_BITS | kernel
}

/// The kernel and the position in a tag.
pub(crate) fn untag(tag: u64) -> (usize, u64) {
    ((tag & ((1 << INDEX_BITS) - 1)) as usize, tag >> INDEX_BITS)
}

pub(crate) fn explain(fault: &Fault, kernel: &Kernel, sites: &[PanicSite]) -> KernelPanic {
    let (file, line, column, message) = match sites.get(fault.site as usize) {
        Some(site) => (site.file.clone(), site.line, site.column, site.message(&fault.values)),
        None => {
            let text = &fault.text[..fault.text.len().min(fault.text_len as usize)];
            let (file, message) = text.split_at(text.len().min(fault.file_len as usize));
            let string = |bytes| String::from_utf8_lossy(bytes).into_owned();
            (string(file), fault.line, fault.column, string(message))
        }
    };
    let (kernel, block, thread) = (kernel.instance.clone(), fault.block, fault.thread);
    KernelPanic { kernel, message, file, line, column, block, thread }
}
