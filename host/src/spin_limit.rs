//! How long threads may wait for one another, on the devices that can end such a wait.

use std::sync::LazyLock;
use std::time::Duration;

use crate::{Error, Result};

pub(crate) const VARIABLE: &str = "WARPSMITH_SPIN_LIMIT";

static LIMIT: LazyLock<Result<Duration>> = LazyLock::new(|| {
    let Some(text) = std::env::var_os(VARIABLE) else { return Ok(Duration::from_secs(10)) };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        Error::invalid(format!("{VARIABLE} is {text:?}; set it to a number of seconds"))
    })
});

pub(crate) fn get() -> Result<Duration> {
    LIMIT.clone()
}
