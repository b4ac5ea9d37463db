//! Finds the fastest of several ways to do the same work, and remembers it.

mod file;
mod timing;
mod trial;

use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;
use std::sync::Mutex;

pub use trial::Trial;
use warpsmith_device::Size;

use self::file::File;
use self::trial::Candidate;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result, Stream};

/// An autotuner: it times a list of variants on the caller's own data, and remembers the winner.
///
/// A variant is any value from which a closure can queue the work, such as a block size or a choice
/// among a kernel's const generics. All must give the same result.
///
/// ```
/// # use warpsmith_device::{Shape, prelude::*};
/// # use warpsmith_host::*;
/// #[kernel]
/// fn increment(values: Disjoint<u32>) {
///     for (_, value) in values {
///         *value += 1;
///     }
/// }
///
/// # let stream = Device::open("cpu")?.stream()?;
/// # let folder = std::env::temp_dir().join(format!("tuner-{}", std::process::id()));
/// let tuner = Tuner::in_folder(&folder);
/// let mut values = stream.zeros(1000)?;
/// tuner.launch(&stream, "increment", 1000, &[64, 256], |&block: &usize, on| {
///     increment(&mut values).launch(on, Shape::threads(1000).block(block))
/// })?;
/// assert_eq!(stream.download(&values)?, [1; 1000]);
/// # std::fs::remove_dir_all(folder).unwrap();
/// # Result::<()>::Ok(())
/// ```
pub struct Tuner {
    folder: PathBuf,
    /// The index of each winner, by a hash of the question.
    known: Mutex<HashMap<u64, usize>>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
}

impl Tuner {
    /// A tuner that keeps its results in the user's cache, which `WARPSMITH_HOME` can move.
    pub fn new() -> Result<Self> {
        file::default_folder().map(Self::in_folder)
    }

    /// A tuner that keeps its results in `folder`, which it makes when it needs it.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        let warn = Box::new(|warning: &str| eprintln!("warning: {warning}"));
        Self { folder: folder.into(), known: Mutex::default(), warn }
    }

    /// Sends warnings to `handler` instead of standard error.
    pub fn on_warning(self, handler: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warn: Box::new(handler), ..self }
    }

    /// Queues `work` once, with the variant that [`choose`](Self::choose) gives.
    pub fn launch<'v, V: Debug + Hash>(
        &self,
        stream: &Stream,
        name: &str,
        size: impl Into<Size>,
        variants: &'v [V],
        mut work: impl FnMut(&V, &Trial<'_>) -> Result<()>,
    ) -> Result<&'v V> {
        let winner = self.choose(stream, name, size, variants, &mut work)?;
        work(winner, &Trial::on_stream(stream)).map(|()| winner)
    }

    /// The variant for which `work` is fastest. Every buffer is left as it was.
    ///
    /// `name` tells this work from any other. The answer holds for this model of device, these
    /// kernels and variants, and each `size` that rounds up to the same powers of two. The first
    /// call waits for the stream; later ones only look the answer up.
    ///
    /// Variants that cannot be launched on this device are passed over, unless all are.
    pub fn choose<'v, V: Debug + Hash>(
        &self,
        stream: &Stream,
        name: &str,
        size: impl Into<Size>,
        variants: &'v [V],
        mut work: impl FnMut(&V, &Trial<'_>) -> Result<()>,
    ) -> Result<&'v V> {
        let device = stream.device();
        let class = size.into().0.map(|side| usize::BITS - side.saturating_sub(1).leading_zeros());
        let known = lock(&self.known);
        let question =
            known.hasher().hash_one((device.kind(), device.name(), name, class, variants));
        if let Some(winner) = known.get(&question).and_then(|&index| variants.get(index)) {
            return Ok(winner);
        }
        drop(known);

        let (mut candidates, mut refusal) = (Vec::new(), None);
        for (index, variant) in variants.iter().enumerate() {
            match Candidate::record(stream, index, format!("{variant:?}"), |on| work(variant, on)) {
                Ok(candidate) => candidates.push(candidate),
                Err(error) if is_refusal(&error) => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        if candidates.is_empty() {
            let none =
                || Error::invalid(format!("cannot tune `{name}`; give at least one variant"));
            return Err(refusal.unwrap_or_else(none));
        }

        let file = File::new(&self.folder, device, name, class, &candidates);
        let remembered = file.read(&candidates).unwrap_or_else(|problem| {
            (self.warn)(&format!("{problem}; tuning `{name}` anew"));
            None
        });
        let winner = match remembered {
            Some(winner) => winner,
            None => {
                let winner = timing::fastest(stream, &mut candidates)?;
                file.write(winner).unwrap_or_else(|problem| (self.warn)(&problem));
                winner
            }
        };
        lock(&self.known).insert(question, winner.index);
        Ok(&variants[winner.index])
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
}

impl Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tuner").field(&self.folder).finish()
    }
}
