//! Random operations on four streams from four threads, against plain `Vec`s.
//!
//! `MODEL_OPERATIONS` and `MODEL_SEED` change the run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread;

use fastrand::Rng;
use warpsmith::prelude::*;
use warpsmith::{DeviceKind, ErrorKind, Result, Step};

use crate::support::*;

const THREADS: usize = 4;
const ROUNDS: usize = 10;
const SHARED_LEN: usize = 64;

/// One thread's vectors and sequences. Between rounds it moves to another thread.
struct World<'a> {
    rng: Rng,
    streams: &'a [Stream],
    /// Read by all threads at once; element `i` is `i`.
    shared: &'a DeviceBuffer<u32>,
    vectors: BTreeMap<u64, DeviceVec<u32>>,
    /// Also of the dropped vectors that sequences keep alive.
    models: BTreeMap<u64, Vec<u32>>,
    recordings: Vec<Recording>,
    refusals: usize,
    replays: usize,
}

#[derive(Clone)]
struct Part {
    vector: u64,
    range: Range<usize>,
}

/// An operation that can be queued or recorded, from one vector to another.
#[derive(Clone)]
struct Work {
    kind: Kind,
    from: Part,
    to: Part,
}

#[derive(Clone, Copy)]
enum Kind {
    Copy,
    Fill(u32),
    Mix(u32),
}

struct Recording {
    sequence: Sequence,
    /// The last is a `Mix`, at `step`.
    works: Vec<Work>,
    step: Step,
    is_stale: bool,
}

impl Recording {
    fn uses(&self, vector: u64) -> bool {
        self.works.iter().any(|work| work.from.vector == vector || work.to.vector == vector)
    }

    /// A fill's `from` is only there for the model's convenience.
    fn holds(&self, vector: u64) -> bool {
        let reads = |work: &Work| work.from.vector == vector && !matches!(work.kind, Kind::Fill(_));
        self.works.iter().any(|work| reads(work) || work.to.vector == vector)
    }
}

impl<'a> World<'a> {
    fn operate(&mut self) -> Result<()> {
        let outcome = match self.rng.u32(..100) {
            _ if self.vectors.len() < 3 => self.allocate(),
            0..8 if self.vectors.len() < 12 => self.allocate(),
            0..14 => self.discard(),
            14..26 => self.grow(),
            26..30 => self.shrink(),
            30..58 => self.queue(),
            58..64 => self.mix_shared(),
            64..68 => self.through_pinned(),
            68..73 => self.record(),
            73..90 => self.replay(),
            90..92 => self.stream().wait(&self.stream().event()?),
            _ => self.pick().and_then(|vector| self.check(vector)),
        };
        match outcome {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => self.refusals += 1,
            outcome => outcome?,
        }
        Ok(())
    }

    fn stream(&mut self) -> &'a Stream {
        &self.streams[self.rng.usize(..self.streams.len())]
    }

    fn pick(&mut self) -> Result<u64> {
        Ok(*self.rng.choice(self.vectors.keys()).unwrap())
    }

    /// Mostly small; sometimes large enough to be mapped; sometimes beyond the memory limit.
    fn length(&mut self) -> usize {
        match self.rng.u32(..100) {
            0..3 => 1 << 24,
            3..6 => self.rng.usize(200_000..700_000),
            _ => self.rng.usize(..600),
        }
    }

    fn part(&mut self, vector: u64, len: usize) -> Part {
        let start = self.rng.usize(..=self.models[&vector].len() - len);
        Part { vector, range: start..start + len }
    }

    fn work(&mut self, kind: Kind) -> Work {
        let mut pair = self.rng.choose_multiple(self.vectors.keys().copied(), 2);
        self.rng.shuffle(&mut pair);
        let shorter = self.models[&pair[0]].len().min(self.models[&pair[1]].len());
        let len = self.rng.usize(..=shorter.min(2000));
        Work { kind, from: self.part(pair[0], len), to: self.part(pair[1], len) }
    }

    fn any_work(&mut self) -> Work {
        let value = self.rng.u32(..);
        let kind = [Kind::Copy, Kind::Fill(value), Kind::Mix(value)][self.rng.usize(..3)];
        self.work(kind)
    }

    fn with_slices<T>(
        &mut self,
        Work { from, to, .. }: &Work,
        action: impl FnOnce(DeviceSlice<'_, u32>, DeviceSliceMut<'_, u32>) -> Result<T>,
    ) -> Result<T> {
        let mut target = self.vectors.remove(&to.vector).unwrap();
        let source = self.vectors[&from.vector].slice(from.range.clone())?;
        let outcome = action(source, target.slice_mut(to.range.clone())?);
        self.vectors.insert(to.vector, target);
        outcome
    }

    fn enqueue(&mut self, on: &impl Enqueue, work: &Work) -> Result<()> {
        self.with_slices(work, |from, to| match work.kind {
            Kind::Copy => on.copy(from, to),
            Kind::Fill(value) => on.fill(to, value),
            Kind::Mix(addend) => kernels::mix(addend, from, to).launch(on, from.len()),
        })
    }

    fn model(&mut self, Work { kind, from, to }: &Work) {
        let source = self.models[&from.vector][from.range.clone()].to_vec();
        let target = &mut self.models.get_mut(&to.vector).unwrap()[to.range.clone()];
        for (y, x) in target.iter_mut().zip(source) {
            *y = match *kind {
                Kind::Copy => x,
                Kind::Fill(value) => value,
                Kind::Mix(addend) => y.wrapping_mul(3).wrapping_add(x).wrapping_add(addend),
            };
        }
    }

    fn allocate(&mut self) -> Result<()> {
        let (id, len, value) = (self.rng.u64(..), self.length(), self.rng.u32(..));
        let mut vector = DeviceVec::new(self.shared.device());
        vector.resize(self.stream(), len, value)?;
        self.vectors.insert(id, vector);
        self.models.insert(id, vec![value; len]);
        Ok(())
    }

    fn discard(&mut self) -> Result<()> {
        let vector = self.pick()?;
        self.vectors.remove(&vector);
        let Self { models, vectors, recordings, .. } = self;
        models.retain(|id, _| vectors.contains_key(id) || recordings.iter().any(|r| r.uses(*id)));
        Ok(())
    }

    fn grow(&mut self) -> Result<()> {
        let (stream, more, value) = (self.stream(), self.length(), self.rng.u32(..));
        let Work { from, to: Part { vector: id, .. }, .. } = self.work(Kind::Copy);
        let mut vector = self.vectors.remove(&id).unwrap();
        let (address, source) =
            (vector.as_ptr(), self.models[&from.vector][from.range.clone()].to_vec());
        let added = match self.rng.u32(..3) {
            0 => vector.resize(stream, vector.len() + more, value).map(|()| vec![value; more]),
            1 => vector.extend_from_slice(stream, &source).map(|()| source),
            _ => vector
                .extend(stream, self.vectors[&from.vector].slice(from.range)?)
                .map(|()| source),
        };
        if vector.as_ptr() != address {
            self.recordings.iter_mut().filter(|r| r.holds(id)).for_each(|r| r.is_stale = true);
        }
        self.vectors.insert(id, vector);
        self.models.get_mut(&id).unwrap().extend(added?);
        Ok(())
    }

    fn shrink(&mut self) -> Result<()> {
        let (id, stream) = (self.pick()?, self.stream());
        let len = self.rng.usize(..=self.models[&id].len());
        self.recordings.retain(|recording| !recording.uses(id));
        self.models.get_mut(&id).unwrap().truncate(len);
        let vector = self.vectors.get_mut(&id).unwrap();
        vector.truncate(len);
        vector.shrink_to_fit(stream)
    }

    fn queue(&mut self) -> Result<()> {
        let (stream, work) = (self.stream(), self.any_work());
        self.model(&work);
        self.enqueue(stream, &work)
    }

    fn mix_shared(&mut self) -> Result<()> {
        let (id, stream) = (self.pick()?, self.stream());
        let model = self.models.get_mut(&id).unwrap();
        let len = model.len().min(SHARED_LEN);
        (0..).zip(&mut model[..len]).for_each(|(x, y)| *y = y.wrapping_mul(3).wrapping_add(x));
        let target = self.vectors.get_mut(&id).unwrap().slice_mut(..len)?;
        kernels::mix(0, self.shared, target).launch(stream, len)
    }

    fn through_pinned(&mut self) -> Result<()> {
        let (down, up, work) = (self.stream(), self.stream(), self.work(Kind::Copy));
        let mut pinned = PinnedBuffer::zeros(down.device(), work.to.range.len())?;
        self.model(&work);
        self.with_slices(&work, |from, to| {
            down.copy(from, &mut pinned)?;
            up.copy(&pinned, to)
        })
    }

    fn record(&mut self) -> Result<()> {
        let mut works: Vec<_> = (0..self.rng.usize(..4)).map(|_| self.any_work()).collect();
        let last = self.work(Kind::Mix(1));
        let (sequence, step) = self.stream().record(|to| {
            works.iter().try_for_each(|work| self.enqueue(to, work))?;
            self.with_slices(&last, |x, y| to.step(kernels::mix(1, x, y), x.len()))
        })?;
        works.push(last);
        if self.recordings.len() == 4 {
            self.recordings.remove(0);
        }
        // Work on no elements is left out, so such a sequence need not notice a move.
        if works.iter().all(|work| !work.to.range.is_empty()) {
            self.recordings.push(Recording { sequence, works, step, is_stale: false });
        }
        Ok(())
    }

    fn replay(&mut self) -> Result<()> {
        let Some(index) = self.rng.choice(0..self.recordings.len()) else { return self.record() };
        let mut recording = self.recordings.remove(index);
        let Recording { sequence, works, step, is_stale } = &mut recording;
        if *is_stale {
            assert_invalid(sequence.replay(self.stream()), &["has moved"]);
            return Ok(());
        }
        let (last, addend) = (works.last_mut().unwrap(), self.rng.u32(..));
        if [last.from.vector, last.to.vector].iter().all(|id| self.vectors.contains_key(id)) {
            last.kind = Kind::Mix(addend);
            self.with_slices(last, |x, y| sequence.update(*step, kernels::mix(addend, x, y)))?;
        }
        sequence.replay(self.stream())?;
        works.iter().for_each(|work| self.model(work));
        self.recordings.push(recording);
        self.replays += 1;
        Ok(())
    }

    fn check(&mut self, id: u64) -> Result<()> {
        let (stream, vector) = (self.stream(), &self.vectors[&id]);
        let items = match self.rng.bool() {
            true => stream.download(vector)?,
            false => pollster::block_on(stream.download_async(vector)?)?,
        };
        assert!(items == self.models[&id], "vector {id} differs from its model");
        Ok(())
    }
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

fn run(device: &Device, operations: usize, seed: u64) -> Result<(usize, usize)> {
    let streams = &(0..4).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
    let shared = &streams[0].upload(&Vec::from_iter(0..SHARED_LEN as u32))?;
    let mut rng = Rng::with_seed(seed);
    let world = |_| {
        let (vectors, models, recordings, refusals, replays) = Default::default();
        World { rng: rng.fork(), streams, shared, vectors, models, recordings, refusals, replays }
    };
    let mut worlds: Vec<_> = (0..THREADS).map(world).collect();
    for _ in 0..ROUNDS {
        thread::scope(|scope| {
            for world in &mut worlds {
                let share = operations / THREADS / ROUNDS;
                scope.spawn(move || (0..share).try_for_each(|_| world.operate()).unwrap());
            }
        });
    }
    for world in &mut worlds {
        Vec::from_iter(world.vectors.keys().copied())
            .into_iter()
            .try_for_each(|id| world.check(id))?;
    }
    Ok(worlds.iter().fold((0, 0), |sum, world| (sum.0 + world.refusals, sum.1 + world.replays)))
}

#[harness::test(alone)]
fn random_operations_agree_with_vecs_and_leak_nothing() -> Result<()> {
    let device = other_device()?;
    let is_fast = device.kind() == DeviceKind::Cuda && !harness::is_sanitized();
    let operations = setting("MODEL_OPERATIONS").unwrap_or(if is_fast { 100_000 } else { 6000 });
    device.trim()?;
    let before = device.memory()?;
    device.set_memory_limit(Some(24 << 20));
    let (refusals, replays) = run(&device, operations, setting("MODEL_SEED").unwrap_or(1) as u64)?;
    assert!(refusals > 0 && replays > operations / 20, "{refusals} refusals, {replays} replays");

    device.set_memory_limit(None);
    device.trim()?;
    let after = device.memory()?;
    assert_eq!(after.used, 0);
    // A GPU's driver keeps a little for the streams and graphs that it has seen.
    let slack = if device.kind() == DeviceKind::Cpu { 0 } else { 32 << 20 };
    assert!(after.free + slack >= before.free, "{before:?} became {after:?}");
    Ok(())
}
