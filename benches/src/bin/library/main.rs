//! The kernel library beside CUB, cuBLAS and PyTorch.

mod matrices;
mod primitives;
mod pytorch;

use benches::{Result, Suite};
use warpsmith::Device;

fn main() -> Result<()> {
    let (suite, stream) = (Suite::new("library"), Device::best()?.stream()?);
    primitives::run(&suite, &stream)?;
    matrices::run(&suite, &stream)?;
    Ok(())
}
