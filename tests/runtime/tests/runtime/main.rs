//! The runtime, on whichever device `WARPSMITH_DEVICE` chooses.

mod buffers;
mod devices;
mod errors;
mod failed_data;
mod failed_memory;
mod failed_waits;
mod forks;
mod futures;
mod images;
mod launches;
mod model;
mod sequences;
mod short_streams;
mod statics;
mod stencils;
mod streams;
mod support;
mod vectors;
mod vulkan;

harness::main!();
