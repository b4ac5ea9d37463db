//! Reduce, scan, select, histogram and sort, beside CUB.

use benches::{Result, Suite};
use warpsmith::Stream;

pub fn run(_suite: &Suite, _stream: &Stream) -> Result<()> {
    Ok(())
}
