//! The signatures that a test may have.

use std::fmt::Display;

use warpsmith::{Device, Stream};

/// What a test returns.
pub trait Outcome {
    fn into_result(self) -> Result<(), String>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Display> Outcome for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| error.to_string())
    }
}

/// A test function. `Params` only tells the implementations apart.
pub trait Function<Params> {
    /// Runs it with what it takes.
    fn call(&self, device: &Device) -> Result<(), String>;
}

impl<F: Fn() -> R, R: Outcome> Function<()> for F {
    fn call(&self, _: &Device) -> Result<(), String> {
        self().into_result()
    }
}

impl<F: Fn(&Device) -> R, R: Outcome> Function<Device> for F {
    fn call(&self, device: &Device) -> Result<(), String> {
        self(device).into_result()
    }
}

impl<F: Fn(&Stream) -> R, R: Outcome> Function<Stream> for F {
    fn call(&self, device: &Device) -> Result<(), String> {
        let stream = device.stream().map_err(|error| error.to_string())?;
        self(&stream).into_result()?;
        // A kernel's panic that the test did not look for still fails it.
        stream.synchronize().into_result()
    }
}
