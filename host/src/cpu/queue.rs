//! A stream on the CPU: a thread that takes jobs in order.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{ptr, slice};

use super::{Cpu, CpuFunction};
use crate::backend::{Block, Command, Fence, Graph, Launch, Purpose, Queue, freeze, own};
use crate::failure::PanicSlot;
use crate::{Result, sync};

/// A larger upload waits for the stream, where a smaller one is copied twice.
const STAGED_BYTES: usize = 1 << 20;

type Job = Box<dyn FnOnce() + Send>;

pub(super) struct CpuQueue {
    cpu: &'static Cpu,
    jobs: Sender<Job>,
}

/// When the queue got there.
#[derive(Clone, Default)]
struct CpuFence(Arc<OnceLock<Instant>>);

struct CpuGraph(Arc<Vec<Command<'static>>>);

impl CpuQueue {
    pub(super) fn new(cpu: &'static Cpu) -> Result<Self> {
        let (jobs, inbox) = channel::<Job>();
        sync::spawn("warpsmith-stream", move || inbox.into_iter().for_each(|job| job()))?;
        Ok(Self { cpu, jobs })
    }

    fn push(&self, job: impl FnOnce() + Send + 'static) {
        self.jobs.send(Box::new(job)).expect("a stream's thread runs until its queue is dropped");
    }

    fn fence(&self) -> CpuFence {
        let fence = CpuFence::default();
        let reached = Arc::clone(&fence.0);
        self.push(move || _ = reached.set(Instant::now()));
        fence
    }
}

fn pointer(address: u64) -> *mut MaybeUninit<u8> {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// # Safety
/// The command's memory is allocated and used by no conflicting work, and its arguments are valid.
unsafe fn execute(cpu: &Cpu, command: &Command<'_>, slots: &mut slice::Iter<'_, PanicSlot>) {
    match command {
        Command::Launch(Launch { function, args, dims }) => {
            let function = own::<CpuFunction>(*function);
            let slot = slots.next().expect("a launch has a slot");
            // Nothing could end its loops here, as the watchdog does on a GPU.
            if function.compiled.is_some_and(|(_, kernel)| kernel.pauses) && slot.is_doomed() {
                return;
            }
            // SAFETY: the arguments are valid.
            if let Err(error) = unsafe { cpu.engine.run(function, &freeze(args), *dims) } {
                slot.fail(error);
            }
        }
        Command::Copy(rows) => {
            for (from, to) in rows.starts() {
                // SAFETY: both rows are allocated, and apart.
                unsafe { ptr::copy_nonoverlapping(pointer(from), pointer(to), rows.bytes) };
                cpu.engine.copied(from, to, rows.bytes);
            }
        }
        Command::Fill { to, count, pattern } => {
            // SAFETY: the range is allocated, and ours for now.
            let bytes = unsafe { slice::from_raw_parts_mut(pointer(*to), count * pattern.len()) };
            fill(bytes, pattern);
            cpu.engine.written(*to, bytes.len());
        }
    }
}

/// Doubles the filled part up to a size that stays in the cache, then repeats that.
fn fill(bytes: &mut [MaybeUninit<u8>], pattern: &[u8]) {
    bytes[..pattern.len()].write_copy_of_slice(pattern);
    let mut done = pattern.len();
    while done < bytes.len() {
        let step = done.min(pattern.len() << 14).min(bytes.len() - done);
        bytes.copy_within(..step, done);
        done += step;
    }
}

impl Queue for CpuQueue {
    fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Block>> {
        self.cpu.allocate(bytes, false)
    }

    fn free(&mut self, block: Box<dyn Block>) {
        let chore = self.cpu.queued_frees.begin();
        self.push(move || drop((block, chore)));
    }

    unsafe fn launch(&mut self, launch: &Launch<'_>, slot: &PanicSlot) -> Result<()> {
        let (cpu, slots) = (self.cpu, [slot.clone()]);
        let command = Command::Launch(launch.clone()).into_owned();
        // SAFETY: the caller's duty lasts until the job is done.
        self.push(move || unsafe { execute(cpu, &command, &mut slots.iter()) });
        Ok(())
    }

    unsafe fn transfer(&mut self, command: &Command<'_>) -> Result<()> {
        let (cpu, command) = (self.cpu, command.clone().into_owned());
        // SAFETY: the caller's duty lasts until the job is done.
        self.push(move || unsafe { execute(cpu, &command, &mut [].iter()) });
        Ok(())
    }

    unsafe fn upload(&mut self, from: &[MaybeUninit<u8>], to: u64) -> Result<()> {
        let cpu = self.cpu;
        let write = move |from: &[MaybeUninit<u8>]| {
            // SAFETY: this runs in the stream's order, when `to` is the caller's to write.
            unsafe { ptr::copy_nonoverlapping(from.as_ptr(), pointer(to), from.len()) };
            cpu.engine.written(to, from.len());
        };
        if from.len() <= STAGED_BYTES {
            let staged = from.to_vec();
            self.push(move || write(&staged));
        } else {
            self.fence().wait()?;
            write(from);
        }
        Ok(())
    }

    unsafe fn download(&mut self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.fence().wait()?;
        // SAFETY: the stream is idle, and stays so while we hold it.
        unsafe { ptr::copy_nonoverlapping(pointer(from), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    fn callback(&mut self, callback: Box<dyn FnOnce() + Send>) -> Result<()> {
        self.push(callback);
        Ok(())
    }

    fn mark(&mut self, _purpose: Purpose) -> Result<Box<dyn Fence>> {
        Ok(Box::new(self.fence()))
    }

    fn wait(&mut self, fence: &dyn Fence) -> Result<()> {
        let fence = own::<CpuFence>(fence).clone();
        self.push(move || _ = fence.0.wait());
        Ok(())
    }

    fn compile(&mut self, commands: &[Command<'static>], _states: u64) -> Result<Box<dyn Graph>> {
        Ok(Box::new(CpuGraph(Arc::new(commands.to_vec()))))
    }

    unsafe fn replay(&mut self, graph: &mut dyn Graph, slots: &[PanicSlot]) -> Result<()> {
        let commands = Arc::clone(&own::<CpuGraph>(graph as &dyn Any).0);
        let (cpu, slots) = (self.cpu, slots.to_vec());
        self.push(move || {
            let mut slots = slots.iter();
            // SAFETY: the caller's duty lasts until the job is done.
            commands.iter().for_each(|command| unsafe { execute(cpu, command, &mut slots) });
        });
        Ok(())
    }
}

impl Fence for CpuFence {
    fn is_done(&self) -> Result<bool> {
        Ok(self.0.get().is_some())
    }

    fn wait(&self) -> Result<()> {
        self.0.wait();
        Ok(())
    }

    fn since(&self, start: &dyn Fence) -> Result<Duration> {
        Ok(self.0.wait().saturating_duration_since(*own::<Self>(start).0.wait()))
    }
}

impl Graph for CpuGraph {
    fn update(&mut self, index: usize, launch: &Launch<'static>) -> Result<()> {
        Arc::make_mut(&mut self.0)[index] = Command::Launch(launch.clone());
        Ok(())
    }
}
