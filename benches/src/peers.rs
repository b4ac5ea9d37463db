//! The CUDA C++ side of a suite.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use libloading::Library;

/// The compiled form of `cuda/<suite>.cu`. It shares the device's primary context with Warpsmith,
/// so it can be given our streams and device addresses.
pub struct Peers(&'static Library);

impl Peers {
    /// Loads the peers of `suite` for the rest of the process.
    pub fn load(suite: &str) -> Result<Self> {
        let dir = env::var_os("BENCH_PEERS").context("run this suite through bench.sh")?;
        // SAFETY: the library is this repository's, and its initialisers only register kernels.
        let library = unsafe { Library::new(PathBuf::from(dir).join(format!("{suite}.so"))) };
        let library = library.with_context(|| format!("cuda/{suite}.cu is not compiled"))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// The function called `name`.
    ///
    /// # Safety
    /// `F` must be an `unsafe extern "C" fn` type with that function's signature.
    pub unsafe fn get<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }?)
    }
}
