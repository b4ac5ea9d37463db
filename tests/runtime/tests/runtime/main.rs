//! The runtime, on whichever device `WARPSMITH_DEVICE` chooses.

mod buffers;
mod devices;
mod errors;
mod futures;
mod images;
mod launches;
mod model;
mod sequences;
mod streams;
mod support;
mod vectors;
mod vulkan;

harness::main!();
