//! The kernel library beside CUB, cuBLAS and PyTorch.

mod primitives;

use benches::{Result, Suite};
use warpsmith::Device;

fn main() -> Result<()> {
    let (suite, stream) = (Suite::new("library"), Device::best()?.stream()?);
    primitives::run(&suite, &stream)?;
    Ok(())
}
