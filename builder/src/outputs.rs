//! The files that a build leaves.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use warpsmith_image::Image;

use crate::error::{IoContext, Result};
use crate::files;
use crate::retarget::Library;

pub struct Outputs {
    pub image: PathBuf,
    pub ptx: PathBuf,
    pub foreign_ptx: PathBuf,
    pub checkable: PathBuf,
    /// A digest of all that the image was made from, and one of the file that came of it.
    stamp: PathBuf,
}

impl Outputs {
    pub fn new(dir: &Path, stem: &str) -> Self {
        let file = |extension| dir.join(format!("{stem}.{extension}"));
        Self {
            image: file("image"),
            ptx: file("image.ptx"),
            foreign_ptx: file("foreign.ptx"),
            checkable: file("check"),
            stamp: file("stamp"),
        }
    }

    /// Waits until no other process writes them.
    pub fn lock(&self) -> Result<File> {
        files::lock(&self.stamp.with_extension("lock"))
    }

    /// The digest of what the image was made from, unless it has been changed or removed since.
    pub fn made_from(&self) -> Option<String> {
        let stamp = files::read(&self.stamp).ok()?;
        let (inputs, image) = stamp.split_once(' ')?;
        (image == files::hash(files::version(&self.image).ok()?)).then(|| inputs.to_owned())
    }

    /// Withdraws the stamp, so that files which are half written do not pass for whole.
    pub fn unseal(&self) -> Result<()> {
        files::write(&self.stamp, "")
    }

    pub fn seal(&self, inputs: &str) -> Result<()> {
        let image = files::hash(files::version(&self.image)?);
        files::write(&self.stamp, format!("{inputs} {image}"))
    }

    /// Gives a sealed image an earlier time.
    pub fn backdate(&self, time: SystemTime) -> Result<()> {
        let Some(inputs) = self.made_from() else { return Ok(()) };
        let file = File::options().write(true).open(&self.image);
        file.and_then(|file| file.set_modified(time)).context("write", &self.image)?;
        self.seal(&inputs)
    }

    pub fn write(&self, image: &Image) -> Result<()> {
        if image.retargeted.digest == 0 {
            Library::withdraw(&self.image)?;
        }
        files::write(&self.image, image.encode())?;
        files::write(&self.ptx, oldest_ptx(image))
    }

    /// Writes an image with no kernels.
    pub fn write_empty(&self, name: &str) -> Result<()> {
        self.write(&Image { name: name.into(), ..Image::default() })?;
        files::write(&self.foreign_ptx, "")?;
        self.seal("nothing")
    }
}

pub fn oldest_ptx(image: &Image) -> &str {
    image.ptx.first().map_or("", |ptx| &ptx.text)
}
