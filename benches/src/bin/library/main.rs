//! The kernel library beside CUB, cuBLAS and PyTorch.

mod matrices;
mod primitives;

use benches::{Result, Suite};
use warpsmith::Device;

fn main() -> Result<()> {
    // cuBLAS's launches do not overlap, so neither do ours, unless the caller asks for that.
    if std::env::var_os("WARPSMITH_OVERLAP").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("WARPSMITH_OVERLAP", "0") };
    }
    let (suite, stream) = (Suite::new("library"), Device::best()?.stream()?);
    primitives::run(&suite, &stream)?;
    matrices::run(&suite, &stream)?;
    Ok(())
}
