//! The places in a kernel that call a hook.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame {
    pub file: Arc<Path>,
    pub line: u32,
    pub column: u32,
}

impl Frame {
    /// The file as rustc would name it.
    pub fn short_path(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        self.file.strip_prefix(here).unwrap_or(&self.file).display().to_string()
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.short_path(), self.line)
    }
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    #[default]
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
}

impl Action {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
            Self::AtomicUpdate => "atomically updates",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The user's part of the inlined calls that lead here, innermost first. It is empty in a
    /// library's function that was not inlined.
    pub frames: Vec<Frame>,
    pub action: Action,
    /// The alignment that the access takes for granted.
    pub align: u32,
    /// A run of this many unwritten bytes cannot be padding.
    pub unit: u32,
    /// The parameter from which its address is always derived.
    pub origin: Option<u32>,
    pub acquires: bool,
    pub releases: bool,
    /// Whether an atomic or a fence concerns only its own block.
    pub is_block_scoped: bool,
    /// Whether a loop might wait for what this atomic reads.
    pub polls: bool,
}
