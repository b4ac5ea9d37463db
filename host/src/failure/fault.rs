//! Reads the fault that a GPU thread wrote when it panicked.

use warpsmith_image::abi::Fault;
use warpsmith_image::lean::Fusion;

use crate::backend::FaultSource;
use crate::{Error, ErrorKind, KernelPanic, spin_limit};

#[cold]
pub(super) fn explain(fault: &Fault, source: &dyn FaultSource) -> Error {
    let Some((kernel, sites)) = source.kernel(fault.tag) else {
        let message = "a kernel panicked and its report is damaged; an `unsafe` kernel is the \
                       likely cause, so run the program on the device `check`";
        return Error::new(ErrorKind::Panic, message);
    };
    let (file, line, column, message) = match sites.get(fault.site as usize) {
        Some(site) => (site.file.clone(), site.line, site.column, site.message(&fault.values)),
        None => {
            let (file, message) = formatted(fault);
            (file, fault.line, fault.column, message)
        }
    };
    let (mut block, mut thread) = (fault.block, fault.thread);
    if let Some(Fusion { axis, .. }) = kernel.fusion() {
        let position = fault.values[Fusion::POSITION];
        (block[axis], thread[axis]) = ((position >> 32) as u32, position as u32);
    }
    let kernel = kernel.instance.clone();
    KernelPanic { kernel, message, file, line, column, block, thread }.into()
}

/// The file and the message that the panic handler has written.
pub(crate) fn formatted(fault: &Fault) -> (String, String) {
    let text = &fault.text[..fault.text.len().min(fault.text_len as usize)];
    let (file, message) = text.split_at(text.len().min(fault.file_len as usize));
    [file, message].map(|bytes| String::from_utf8_lossy(bytes).into_owned()).into()
}

#[cold]
pub(super) fn starvation(tag: u64, source: &dyn FaultSource) -> Error {
    let name = source.kernel(tag).map_or("", |(kernel, _)| &kernel.instance);
    let message = format!(
        "kernel `{name}` was stopped, since its threads kept waiting in a loop, and Vulkan need not run \
         those that they wait for; use barriers within a block and another launch between blocks, or \
         raise {} if the wait would have ended",
        spin_limit::VARIABLE
    );
    Error::new(ErrorKind::Deadlock, message)
}
