//! The link step: an archive of unoptimised bitcode in, an image out.

mod options;

use std::path::Path;

pub use options::Options;
use warpsmith_image::Image;

/// Why the link step failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Links the kernels in `archive`. The caller names the image.
pub fn link(archive: &Path, options: &Options) -> Result<Image, Error> {
    Err(Error(format!("cannot link {} with {options:?} yet", archive.display())))
}
