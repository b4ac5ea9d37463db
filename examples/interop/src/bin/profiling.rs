//! Shows up in profilers by name and by line.
//!
//! ```sh
//! ncu --nvtx --nvtx-include step/ --import-source yes profiling
//! compute-sanitizer profiling --overrun   # a write out of bounds, at its Rust line
//! ```

use std::env;

use anyhow::{Result, ensure};
use tracing_subscriber::fmt::format::FmtSpan;
use warpsmith::prelude::*;

const LEN: usize = 1 << 16;

fn main() -> Result<()> {
    let spans = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE);
    spans.with_max_level(tracing::Level::DEBUG).init();

    let stream = interop_examples::device()?.stream()?;
    let x = stream.upload(&vec![1.0; LEN])?;
    let mut y = stream.zeros(LEN)?;

    // Warpsmith's own ranges nest in the program's.
    nvtx::range_push!("step");
    kernels::saxpy(2.0, &x, &mut y).launch(&stream, LEN)?;
    nvtx::range_pop!();
    ensure!(stream.download(&y)? == vec![2.0; LEN], "the result is wrong");

    if env::args().any(|arg| arg == "--overrun") {
        let mut small = stream.zeros::<u32>(4)?;
        // SAFETY: none; this is the mistake that the sanitizer is to find.
        unsafe { kernels::poke(&mut small, 1 << 30) }.launch(&stream, 1)?;
        stream.synchronize()?;
    }
    Ok(())
}
