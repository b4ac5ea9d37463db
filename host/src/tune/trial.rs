//! Takes a variant's work, and notes what it runs and what it writes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use warpsmith_device::launch::Access;
use warpsmith_device::{Call, Launcher, Shape};

use crate::backend::Command;
use crate::memory::{Memory, Span};
use crate::stream::enqueue::Target;
use crate::{Enqueue, Error, Recorder, Result, Sequence, Stream};

/// What a [`Tuner`](super::Tuner)'s closure queues its work on, as it would on a [`Stream`].
pub struct Trial<'a> {
    stream: &'a Stream,
    recording: Option<(&'a Recorder, RefCell<Notes>)>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// Each kernel's name and fingerprint.
    pub(super) kernels: BTreeSet<(&'static str, u64)>,
    pub(super) images: Vec<&'static [u8]>,
    pub(super) written: Vec<Written>,
}

/// Bytes that a variant changes.
pub(super) struct Written {
    pub(super) memory: Memory,
    pub(super) address: u64,
    pub(super) bytes: usize,
}

/// One variant's work, ready to be timed.
pub(super) struct Candidate {
    /// Its place in the caller's list, and its `Debug` text.
    pub(super) index: usize,
    pub(super) label: String,
    pub(super) work: Sequence,
    pub(super) notes: Notes,
}

impl Candidate {
    pub(super) fn record(
        stream: &Stream,
        index: usize,
        label: String,
        work: impl FnOnce(&Trial<'_>) -> Result<()>,
    ) -> Result<Self> {
        let (work, notes) = stream.record(|recorder| {
            let trial = Trial { stream, recording: Some((recorder, RefCell::default())) };
            work(&trial)?;
            Ok(trial.recording.map(|(_, notes)| notes.into_inner()).unwrap_or_default())
        })?;
        Ok(Self { index, label, work, notes })
    }
}

impl Notes {
    fn add_writes<'a>(&mut self, spans: impl Iterator<Item = Span<'a>>) {
        let writes = spans.filter(|span| span.access == Access::Write && span.bytes > 0);
        self.written.extend(writes.map(|Span { memory, address, bytes, .. }| Written {
            memory: memory.clone(),
            address,
            bytes,
        }));
    }
}

impl<'a> Trial<'a> {
    pub(super) fn on_stream(stream: &'a Stream) -> Self {
        Self { stream, recording: None }
    }
}

impl Launcher for Trial<'_> {
    type Error = Error;

    fn submit(&self, call: &Call<'_>, shape: Shape) -> Result<()> {
        let Some((recorder, notes)) = &self.recording else {
            return self.stream.submit(call, shape);
        };
        recorder.submit(call, shape)?;
        let (mut notes, image) = (notes.borrow_mut(), self.stream.device().image_of(call)?);
        notes.kernels.insert(((call.kernel().instance)(), call.kernel().fingerprint));
        if !notes.images.iter().any(|&known| std::ptr::eq(known, image)) {
            notes.images.push(image);
        }
        notes.add_writes(call.uses().iter().map(Span::of_use));
        Ok(())
    }
}

impl Target for Trial<'_> {
    fn base_stream(&self) -> &Stream {
        self.stream
    }

    fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    unsafe fn enqueue(&self, command: Command<'_>, spans: &[Span<'_>]) -> Result<()> {
        let Some((recorder, notes)) = &self.recording else {
            // SAFETY: the caller's duty is the same.
            return unsafe { self.stream.enqueue(command, spans) };
        };
        notes.borrow_mut().add_writes(spans.iter().copied());
        // SAFETY: as above.
        unsafe { recorder.enqueue(command, spans) }
    }

    fn accept(&self, span: Span<'_>) -> Result<()> {
        match &self.recording {
            Some((recorder, _)) => recorder.accept(span),
            None => self.stream.accept(span),
        }
    }
}

impl Enqueue for Trial<'_> {}
