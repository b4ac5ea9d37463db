//! Work that is recorded once and replayed many times.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use warpsmith_device::launch::{Access, KernelInfo};
use warpsmith_device::{Call, Launcher, Shape};

use crate::backend::{Command, Graph};
use crate::memory::{Memory, Span};
use crate::order::{Epoch, State, Touch};
use crate::stream::Target;
use crate::{Device, Enqueue, Error, Result, Stream, kernels};

/// The streams for which a sequence keeps its compiled form.
const COMPILED_STREAMS: usize = 8;

/// Launches, fills and copies that replay at the cost of one launch; a CUDA graph on a GPU.
///
/// A sequence keeps its buffers alive without borrowing them, so they can be used between replays,
/// and a replay is ordered against those uses like any other work.
///
/// ```
/// # use warpsmith_host::*;
/// # let stream = Device::open("cpu")?.stream()?;
/// let (mut from, mut to) = (stream.zeros::<u32>(2)?, stream.zeros(2)?);
/// let (mut sequence, ()) = stream.record(|recorder| recorder.copy(&from, &mut to))?;
/// stream.fill(&mut from, 7)?;
/// sequence.replay(&stream)?;
/// assert_eq!(stream.download(&to)?, [7, 7]);
/// # Result::<()>::Ok(())
/// ```
pub struct Sequence {
    id: u64,
    device: Device,
    commands: Vec<Command<'static>>,
    steps: Vec<Recorded>,
    /// By allocation and by whether it is written.
    held: BTreeMap<(usize, bool), Held>,
    /// The most recently used last.
    compiled: Vec<Compiled>,
}

/// Takes the work of a [`Sequence`] as a stream would, inside [`Stream::record`].
pub struct Recorder {
    stream: Stream,
    sequence: RefCell<Sequence>,
}

/// A recorded launch whose arguments can be changed with [`Sequence::update`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    sequence: u64,
    index: usize,
}

struct Recorded {
    kernel: &'static KernelInfo,
    /// `None` for a launch of no threads.
    command: Option<usize>,
    uses: Vec<(usize, u64, usize)>,
}

/// The range of an allocation that the sequence reads, or writes.
struct Held {
    memory: Memory,
    version: u32,
    start: u64,
    end: u64,
    access: Access,
}

struct Compiled {
    epoch: Arc<Epoch>,
    graph: Box<dyn Graph>,
}

impl Stream {
    /// Records what `record` gives to its [`Recorder`], and runs none of it. Gives the sequence and
    /// what `record` returned, such as [`Step`]s or buffers.
    pub fn record<T>(&self, record: impl FnOnce(&Recorder) -> Result<T>) -> Result<(Sequence, T)> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (commands, steps, held, compiled) = Default::default();
        let (id, device) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), self.device().clone());
        let sequence = Sequence { id, device, commands, steps, held, compiled }.into();
        let recorder = Recorder { stream: self.clone(), sequence };
        let output = record(&recorder)?;
        Ok((recorder.sequence.into_inner(), output))
    }
}

impl Recorder {
    /// Records a launch, as `call.launch(recorder, shape)` does, and gives a handle on it.
    pub fn step(&self, call: Call<'_>, shape: impl Into<Shape>) -> Result<Step> {
        let command = self.launch(&call, shape.into())?;
        let mut sequence = self.sequence.borrow_mut();
        sequence.steps.push(Recorded { kernel: call.kernel(), command, uses: uses(&call) });
        Ok(Step { sequence: sequence.id, index: sequence.steps.len() - 1 })
    }

    fn launch(&self, call: &Call<'_>, shape: Shape) -> Result<Option<usize>> {
        let launch = kernels::prepare(self.stream.device(), call, shape)?;
        let spans = call.uses().iter().map(Span::of_use);
        Ok(launch.map(|launch| self.sequence.borrow_mut().push(Command::Launch(launch), spans)))
    }
}

fn uses(call: &Call<'_>) -> Vec<(usize, u64, usize)> {
    let spans = call.uses().iter().map(Span::of_use);
    spans.map(|span| (span.memory.key(), span.address, span.bytes)).collect()
}

impl Launcher for Recorder {
    type Error = Error;

    fn submit(&self, call: &Call<'_>, shape: Shape) -> Result<()> {
        self.launch(call, shape).map(drop)
    }
}

impl Target for Recorder {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn is_recording(&self) -> bool {
        true
    }

    unsafe fn enqueue(&self, command: Command<'_>, spans: &[Span<'_>]) -> Result<()> {
        self.sequence.borrow_mut().push(command, spans.iter().copied());
        Ok(())
    }
}

impl Enqueue for Recorder {}

impl Sequence {
    /// Queues the recorded work on `stream`. The first replay on a stream takes longer.
    ///
    /// On a GPU, a panic in a replay may also fail a wait that was queued before it.
    pub fn replay(&mut self, stream: &Stream) -> Result<()> {
        if *stream.device() != self.device {
            return Err(Error::invalid(format!(
                "cannot replay a sequence of {} on another device, {}; record it there",
                self.device,
                stream.device()
            )));
        }
        if self.commands.is_empty() {
            return Ok(());
        }
        let Self { commands, held, compiled, .. } = self;
        stream.timeline.submit(held.values().map(Held::touch), |state| {
            held.values().try_for_each(Held::check)?;
            let graph = graph_for(compiled, commands, state)?;
            // SAFETY: the commands were checked when recorded, and all their memory is held,
            // ordered by its trackers, still mapped, and not lent to the host.
            unsafe { state.queue.replay(graph, state.position) }
        })
    }

    /// Gives a recorded launch other scalar arguments, for replays from now on. `call` is the same
    /// kernel, on the same buffers.
    pub fn update(&mut self, step: Step, call: Call<'_>) -> Result<()> {
        let refuse = |problem: String| {
            Error::invalid(format!("cannot update a step with `{}`: {problem}", call.kernel().name))
        };
        if step.sequence != self.id {
            return Err(refuse("the step is from another sequence; update that one".to_owned()));
        }
        let recorded = &self.steps[step.index];
        let (kernel, given) = (recorded.kernel, call.kernel());
        // Names alone do not tell apart two closures of one function, or two versions of a crate.
        if (kernel.id)() != (given.id)() || kernel.name != given.name {
            let instance = (kernel.instance)();
            return Err(refuse(format!("the step launches `{instance}`; call that kernel")));
        }
        kernels::arguments(&self.device, &call)?;
        if uses(&call) != recorded.uses {
            let problem = "its buffers are not the recorded ones; pass those, or record again";
            return Err(refuse(problem.to_owned()));
        }
        let Some(index) = recorded.command else { return Ok(()) };
        let Command::Launch(launch) = &mut self.commands[index] else {
            unreachable!("a step is a launch")
        };
        kernels::with_arguments(&self.device, &call, launch)?;
        // A graph that refuses the change is compiled anew, which reports any lasting fault.
        self.compiled.retain_mut(|compiled| compiled.graph.update(index, launch).is_ok());
        Ok(())
    }

    fn push<'a>(&mut self, command: Command<'_>, spans: impl Iterator<Item = Span<'a>>) -> usize {
        for span in spans {
            let Touch { start, end, access, .. } = span.touch();
            let key = (span.memory.key(), access == Access::Write);
            let held = self.held.entry(key).or_insert_with(|| {
                let version = span.memory.version.load(Ordering::SeqCst);
                Held { memory: span.memory.clone(), version, start, end, access }
            });
            (held.start, held.end) = (held.start.min(start), held.end.max(end));
        }
        self.commands.push(command.into_owned());
        self.commands.len() - 1
    }
}

fn graph_for<'c>(
    compiled: &'c mut Vec<Compiled>,
    commands: &[Command<'static>],
    state: &mut State,
) -> Result<&'c mut dyn Graph> {
    match compiled.iter().rposition(|compiled| Arc::ptr_eq(&compiled.epoch, &state.epoch)) {
        Some(index) => compiled[index..].rotate_left(1),
        None => {
            let graph = state.queue.compile(commands)?;
            if compiled.len() == COMPILED_STREAMS {
                compiled.remove(0);
            }
            compiled.push(Compiled { epoch: Arc::clone(&state.epoch), graph });
        }
    }
    Ok(&mut *compiled.last_mut().expect("one was just put last").graph)
}

impl Held {
    fn touch(&self) -> Touch<'_> {
        let Self { ref memory, start, end, access, .. } = *self;
        Touch { tracker: &memory.tracker, start, end, access }
    }

    /// Checks what a borrow would have ruled out.
    fn check(&self) -> Result<()> {
        let Self { memory, version, access, .. } = self;
        if memory.version.load(Ordering::SeqCst) != *version {
            return Err(Error::invalid(
                "cannot replay the sequence: a `DeviceVec` in it has moved or shrunk since it was \
                 recorded, or a borrow has ended; record it again, or reserve the capacity first",
            ));
        }
        let is_read = *access == Access::Write && memory.host_readers.load(Ordering::SeqCst) > 0;
        if is_read || memory.host_writers.load(Ordering::SeqCst) > 0 {
            return Err(Error::invalid(
                "cannot replay the sequence: the host is using a pinned or unified buffer in it; \
                 drop what `read` or `write` returned first",
            ));
        }
        Ok(())
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sequence of {} operations on {}", self.commands.len(), self.device)
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.sequence.borrow()).finish()
    }
}
