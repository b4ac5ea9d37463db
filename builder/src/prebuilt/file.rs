//! The file that holds a stored image. Every later release must read it.
//!
//! After the header come sections, each a length and a zlib stream: the record and the image as
//! JSON, and then the code. Any change to what is stored, or to how a kernel is launched, needs a
//! new [`FORMAT`] and a new sample in `tests/stored`. JSON names each field, so a new one needs only
//! a default for the old formats; any other change needs a conversion from them here.

use std::path::{Path, PathBuf};
use std::{fs, mem};

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use serde::de::DeserializeOwned;
use warpsmith_image::spirv::Piece;
use warpsmith_image::{Fork, Image};

use super::digest;
use super::record::Record;
use crate::error::{Error, IoContext, Result};
use crate::files;

/// The zero bytes of the format, which follows, tell git that the file is not text.
const MAGIC: &[u8; 12] = b"WARPPREBUILT";

const FORMAT: u32 = 1;

/// No section is larger than this once it is inflated.
const SECTION_LIMIT: usize = 1 << 30;

/// The sections, in their order. One for each architecture's PTX follows.
#[derive(Clone, Copy)]
enum Section {
    Record,
    Image,
    Shaders,
    ForeignPtx,
    Ptx,
}

/// A stored image, of which only the record has been inflated.
pub struct Stored {
    pub(super) record: Record,
    sections: Vec<Vec<u8>>,
    path: PathBuf,
}

impl Stored {
    /// The version of the format that this release writes.
    pub const FORMAT: u32 = FORMAT;

    pub(super) fn new(record: Record, mut image: Image, foreign_ptx: &str) -> Self {
        let ptx = Vec::from_iter(image.ptx.iter_mut().map(|ptx| mem::take(&mut ptx.text)));
        let mut shaders = Vec::new();
        for piece in pieces(&mut image) {
            shaders.extend((piece.words.len() as u32).to_le_bytes());
            shaders.extend(mem::take(&mut piece.words).into_iter().flat_map(u32::to_le_bytes));
        }
        let json = [serde_json::to_vec(&record), serde_json::to_vec(&image)];
        let json = json.map(|json| json.expect("all their maps have text as keys"));
        let sections = [&json[0], &json[1], &shaders, foreign_ptx.as_bytes()];
        let sections = sections.into_iter().chain(ptx.iter().map(String::as_bytes));
        let sections = sections.map(|bytes| compress_to_vec_zlib(bytes, 6)).collect();
        Self { record, sections, path: PathBuf::new() }
    }

    /// Replaces the file at `path` in one step.
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let mut bytes = [MAGIC.as_slice(), &FORMAT.to_le_bytes()].concat();
        for section in &self.sections {
            bytes.extend((section.len() as u32).to_le_bytes());
            bytes.extend(section);
        }
        let partial = path.with_added_extension(format!("{}", std::process::id()));
        files::write(&partial, bytes)?;
        fs::rename(&partial, path).context("write", path)
    }

    /// Opens the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).context("read", path)?;
        let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (format, mut rest) = header.ok_or_else(|| refusal(path, "is not a prebuilt image"))?;
        if !(1..=FORMAT).contains(&u32::from_le_bytes(*format)) {
            let problem = format!(
                "has format {}, and this Warpsmith reads up to format {FORMAT}; update Warpsmith",
                u32::from_le_bytes(*format)
            );
            return Err(refusal(path, &problem));
        }
        let mut sections = Vec::new();
        while !rest.is_empty() {
            sections.push(take(&mut rest, 1).ok_or_else(|| damaged(path))?.to_vec());
        }
        let mut stored = Self { record: Record::default(), sections, path: path.to_owned() };
        stored.record = stored.json(Section::Record)?;
        let count = Section::Ptx as usize + stored.record.architectures.len();
        if stored.sections.len() == count { Ok(stored) } else { Err(damaged(path)) }
    }

    /// Whether the file at `path` starts as a stored image of any format does.
    pub fn is_one(path: &Path) -> bool {
        fs::read(path).is_ok_and(|bytes| bytes.starts_with(MAGIC))
    }

    /// The options by which cargo was told the features that it was built with.
    pub fn options(&self) -> &[String] {
        &self.record.options
    }

    /// The forks that keep the CPU device from running some of its kernels.
    pub(super) fn forks(&self) -> Result<Vec<Fork>> {
        let image: Image = self.json(Section::Image)?;
        Ok(image.retargeted.kernels.into_iter().map(|(_, fork)| fork).collect())
    }

    /// The image, with the code for the back ends that are wanted.
    pub fn image(&self, wants_ptx: bool, wants_spirv: bool) -> Result<Image> {
        let mut image: Image = self.json(Section::Image)?;
        image.ptx.retain(|_| wants_ptx);
        for (index, ptx) in image.ptx.iter_mut().enumerate() {
            ptx.text = self.text(Section::Ptx as usize + index)?;
        }
        image.spirv = image.spirv.filter(|_| wants_spirv);
        if image.spirv.is_some() {
            let shaders = self.inflate(Section::Shaders as usize)?;
            let mut rest = shaders.as_slice();
            for piece in pieces(&mut image) {
                let words = take(&mut rest, 4).ok_or_else(|| damaged(&self.path))?.as_chunks().0;
                piece.words = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
            }
        }
        Ok(image)
    }

    /// The JSON of the record and of the image: as it is stored, and as this release would store it.
    pub fn descriptions(&self) -> Result<[serde_json::Value; 2]> {
        let (record, image) = (self.json(Section::Record)?, self.json(Section::Image)?);
        let now = serde_json::json!([self.record, self.json::<Image>(Section::Image)?]);
        Ok([serde_json::Value::Array(vec![record, image]), now])
    }

    pub(super) fn foreign_ptx(&self) -> Result<String> {
        self.text(Section::ForeignPtx as usize)
    }

    pub(super) fn digest(&self) -> u64 {
        digest::hash(self.sections.iter().map(Vec::as_slice))
    }

    fn inflate(&self, index: usize) -> Result<Vec<u8>> {
        let section = self.sections.get(index).ok_or_else(|| damaged(&self.path))?;
        decompress_to_vec_zlib_with_limit(section, SECTION_LIMIT).map_err(|_| damaged(&self.path))
    }

    fn text(&self, index: usize) -> Result<String> {
        String::from_utf8(self.inflate(index)?).map_err(|_| damaged(&self.path))
    }

    fn json<T: DeserializeOwned>(&self, section: Section) -> Result<T> {
        serde_json::from_str(&self.text(section as usize)?)
            .map_err(|error| refusal(&self.path, &format!("cannot be read ({error})")))
    }
}

fn pieces(image: &mut Image) -> impl Iterator<Item = &mut Piece> {
    let shaders = image.spirv.iter_mut().flat_map(|spirv| &mut spirv.shaders);
    shaders.flatten().flat_map(|shader| &mut shader.code)
}

/// Takes a count, and then so many items of `size` bytes.
fn take<'a>(bytes: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    let (count, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    bytes.split_off(..(u32::from_le_bytes(*count) as usize).checked_mul(size)?)
}

fn refusal(path: &Path, problem: &str) -> Error {
    Error::Prebuilt(format!("`{}` {problem}", path.display()))
}

fn damaged(path: &Path) -> Error {
    refusal(path, "is damaged; restore it, or make it again with `cargo warpsmith prebuild`")
}
