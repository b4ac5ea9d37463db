//! Random operations on four streams from four threads, against plain `Vec`s. Some kernels panic,
//! and the model says of each download whether it gives its data or which error.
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
/// In place of the number of a panic, for an element that has not failed.
const GOOD: u32 = u32::MAX;

/// One thread's vectors and sequences. Between rounds it moves to another thread.
struct World<'a> {
    rng: Rng,
    streams: &'a [Stream],
    /// Read by all threads at once; element `i` is `i`.
    shared: &'a DeviceBuffer<u32>,
    vectors: BTreeMap<u64, DeviceVec<u32>>,
    /// Also of the dropped vectors that sequences keep alive.
    models: BTreeMap<u64, Model>,
    recordings: Vec<Recording>,
    /// The code of each launch that has panicked, in the order in which they were queued.
    panics: Vec<u32>,
    tally: Tally,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    refusals: usize,
    replays: usize,
    good_downloads: usize,
    failed_downloads: usize,
}

#[derive(Clone)]
struct Model {
    /// Those of failed elements mean nothing.
    values: Vec<u32>,
    /// For each element, the index of the first panic that has reached it.
    failures: Vec<u32>,
}

impl Model {
    fn filled(len: usize, value: u32) -> Self {
        Self { values: vec![value; len], failures: vec![GOOD; len] }
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    fn part(&self, range: Range<usize>) -> Self {
        Self { values: self.values[range.clone()].into(), failures: self.failures[range].into() }
    }

    fn failure(&self) -> u32 {
        self.failures.iter().copied().min().unwrap_or(GOOD)
    }

    /// Puts `other` in place of the elements in `range`.
    fn replace(&mut self, range: Range<usize>, other: &Self) {
        for (all, new) in [(&mut self.values, &other.values), (&mut self.failures, &other.failures)]
        {
            match range.len() == new.len() {
                true => all[range.clone()].copy_from_slice(new),
                false => *all = [&all[..range.start], new, &all[range.end..]].concat(),
            }
        }
    }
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
    /// It panics with `code`, unless that is 0.
    Mix {
        code: u32,
        addend: u32,
    },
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
            30..52 => self.queue(),
            52..55 => self.mend(),
            55..59 => self.mix_shared(),
            59..63 => self.through_pinned(),
            63..68 => self.record(),
            68..83 => self.replay(),
            83..85 => self.stream().wait(&self.stream().event()?),
            // Whose panic this reports depends on the other threads.
            85 => self.stream().synchronize().or_else(|e| e.panic().map(drop).ok_or(e.clone())),
            _ => self.check_some(),
        };
        match outcome {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => self.tally.refusals += 1,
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

    fn any_mix(&mut self) -> Kind {
        let code = if self.rng.u32(..5) == 0 { self.rng.u32(1..) } else { 0 };
        Kind::Mix { code, addend: self.rng.u32(..) }
    }

    fn any_work(&mut self) -> Work {
        let value = self.rng.u32(..);
        let kind = [Kind::Copy, Kind::Fill(value), self.any_mix()][self.rng.usize(..3)];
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
            Kind::Mix { code, addend } => {
                kernels::mix_or_fail(code, addend, from, to).launch(on, from.len())
            }
        })
    }

    fn model(&mut self, Work { kind, from, to }: &Work) {
        let source = self.model_of(from);
        match *kind {
            Kind::Copy => self.set_model(to, &source),
            Kind::Fill(value) => self.set_model(to, &Model::filled(source.len(), value)),
            Kind::Mix { code, addend } => self.model_mix(code, addend, &source, to),
        }
    }

    fn model_mix(&mut self, code: u32, addend: u32, source: &Model, to: &Part) {
        let mut target = self.model_of(to);
        for (y, x) in target.values.iter_mut().zip(&source.values) {
            *y = y.wrapping_mul(3).wrapping_add(*x).wrapping_add(addend);
        }
        let mut failure = source.failure().min(target.failure());
        if code != 0 {
            failure = failure.min(self.panics.len() as u32);
            self.panics.push(code);
        }
        target.failures.fill(failure);
        self.set_model(to, &target);
    }

    fn model_of(&self, Part { vector, range }: &Part) -> Model {
        self.models[vector].part(range.clone())
    }

    fn set_model(&mut self, Part { vector, range }: &Part, model: &Model) {
        self.models.get_mut(vector).unwrap().replace(range.clone(), model);
    }

    /// Checks what the host got for elements that are `expected`.
    fn compare(&mut self, outcome: Result<Vec<u32>>, expected: &Model) -> Result<()> {
        match expected.failure() {
            GOOD => {
                assert!(outcome? == expected.values, "the data differs from its model");
                self.tally.good_downloads += 1;
            }
            failure => {
                assert_code(outcome.map(|items| items.len()), self.panics[failure as usize]);
                self.tally.failed_downloads += 1;
            }
        }
        Ok(())
    }

    fn allocate(&mut self) -> Result<()> {
        let (id, len, value) = (self.rng.u64(..), self.length(), self.rng.u32(..));
        let mut vector = DeviceVec::new(self.shared.device());
        vector.resize(self.stream(), len, value)?;
        self.vectors.insert(id, vector);
        self.models.insert(id, Model::filled(len, value));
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
        let (address, source) = (vector.as_ptr(), self.model_of(&from));
        let added = match self.rng.u32(..3) {
            0 => vector
                .resize(stream, vector.len() + more, value)
                .map(|()| Model::filled(more, value)),
            1 => vector
                .extend_from_slice(stream, &source.values)
                .map(|()| Model { failures: vec![GOOD; source.len()], ..source }),
            _ => vector
                .extend(stream, self.vectors[&from.vector].slice(from.range)?)
                .map(|()| source),
        };
        if vector.as_ptr() != address {
            self.recordings.iter_mut().filter(|r| r.holds(id)).for_each(|r| r.is_stale = true);
        }
        self.vectors.insert(id, vector);
        let end = self.models[&id].len();
        self.set_model(&Part { vector: id, range: end..end }, &added?);
        Ok(())
    }

    fn shrink(&mut self) -> Result<()> {
        let (id, stream) = (self.pick()?, self.stream());
        let len = self.rng.usize(..=self.models[&id].len());
        self.recordings.retain(|recording| !recording.uses(id));
        self.models.insert(id, self.models[&id].part(0..len));
        let vector = self.vectors.get_mut(&id).unwrap();
        vector.truncate(len);
        vector.shrink_to_fit(stream)
    }

    fn queue(&mut self) -> Result<()> {
        let work = self.any_work();
        self.model(&work);
        let stream = match self.rng.u32(..10) {
            0 => self.shared.device().stream()?,
            _ => self.stream().clone(),
        };
        self.enqueue(&stream, &work)
    }

    /// Accepts a whole vector. What its failed elements hold is learnt from the device.
    fn mend(&mut self) -> Result<()> {
        let (id, first, second) = (self.pick()?, self.stream(), self.stream());
        first.accept_failed(self.vectors.get_mut(&id).unwrap())?;
        let (found, model) = (second.download(&self.vectors[&id])?, &self.models[&id]);
        let agrees = |at: usize| model.failures[at] != GOOD || model.values[at] == found[at];
        assert!(found == model.values || (0..found.len()).all(agrees), "good elements changed");
        self.models.insert(id, Model { failures: vec![GOOD; found.len()], values: found });
        Ok(())
    }

    fn mix_shared(&mut self) -> Result<()> {
        let (id, stream) = (self.pick()?, self.stream());
        let len = self.models[&id].len().min(SHARED_LEN);
        let source = Model { values: (0..len as u32).collect(), failures: vec![GOOD; len] };
        self.model_mix(0, 0, &source, &Part { vector: id, range: 0..len });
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
        })?;
        if self.rng.bool() {
            self.compare(pinned.read().map(|items| items.to_vec()), &self.model_of(&work.to))?;
        }
        Ok(())
    }

    fn record(&mut self) -> Result<()> {
        let mut works: Vec<_> = (0..self.rng.usize(..4)).map(|_| self.any_work()).collect();
        let last = self.work(Kind::Mix { code: 0, addend: 1 });
        let (sequence, step) = self.stream().record(|to| {
            works.iter().try_for_each(|work| self.enqueue(to, work))?;
            self.with_slices(&last, |x, y| to.step(kernels::mix_or_fail(0, 1, x, y), x.len()))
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
        let last = works.last_mut().unwrap();
        if [last.from.vector, last.to.vector].iter().all(|id| self.vectors.contains_key(id))
            && let Kind::Mix { code, addend } = self.any_mix()
        {
            last.kind = Kind::Mix { code, addend };
            self.with_slices(last, |x, y| {
                sequence.update(*step, kernels::mix_or_fail(code, addend, x, y))
            })?;
        }
        sequence.replay(self.stream())?;
        works.iter().for_each(|work| self.model(work));
        self.recordings.push(recording);
        self.tally.replays += 1;
        Ok(())
    }

    fn check_some(&mut self) -> Result<()> {
        let vector = self.pick()?;
        let len = self.models[&vector].len();
        let len = if self.rng.u32(..4) == 0 { len } else { self.rng.usize(..=len.min(2000)) };
        let part = self.part(vector, len);
        self.check(&part)
    }

    fn check(&mut self, part: &Part) -> Result<()> {
        let (stream, way) = (self.stream(), self.rng.u32(..3));
        let slice = self.vectors[&part.vector].slice(part.range.clone())?;
        let outcome = match way {
            0 => stream.download(slice),
            1 => pollster::block_on(stream.download_async(slice)?),
            // It is refused exactly if it has failed.
            _ => stream.lend(|lender| lender.read(slice)).map(|_| stream.download(slice).unwrap()),
        };
        self.compare(outcome, &self.model_of(part))
    }
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

fn run(device: &Device, operations: usize, seed: u64) -> Result<Vec<Tally>> {
    let streams = &(0..4).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
    let shared = &streams[0].upload(&Vec::from_iter(0..SHARED_LEN as u32))?;
    let mut rng = Rng::with_seed(seed);
    let world = |_| {
        let (vectors, models, recordings, panics, tally) = Default::default();
        World { rng: rng.fork(), streams, shared, vectors, models, recordings, panics, tally }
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
        for vector in Vec::from_iter(world.vectors.keys().copied()) {
            world.check(&Part { vector, range: 0..world.models[&vector].len() })?;
        }
    }
    Ok(worlds.iter().map(|world| world.tally.clone()).collect())
}

#[harness::test(alone)]
fn random_operations_agree_with_vecs_and_leak_nothing() -> Result<()> {
    let device = other_device()?;
    let is_fast = device.kind() == DeviceKind::Cuda && !harness::is_sanitized();
    let operations = setting("MODEL_OPERATIONS").unwrap_or(if is_fast { 100_000 } else { 6000 });
    device.trim()?;
    let before = device.memory()?;
    device.set_memory_limit(Some(24 << 20));
    for tally in run(&device, operations, setting("MODEL_SEED").unwrap_or(1) as u64)? {
        let Tally { refusals, replays, good_downloads, failed_downloads } = tally;
        let fewest = replays.min(good_downloads).min(failed_downloads);
        assert!(refusals > 0 && fewest > operations / THREADS / 200, "{tally:?}");
    }

    device.set_memory_limit(None);
    device.trim()?;
    let after = device.memory()?;
    assert_eq!(after.used, 0);
    // A GPU's driver keeps a little for the streams and graphs that it has seen.
    let slack = if device.kind() == DeviceKind::Cpu { 0 } else { 32 << 20 };
    assert!(after.free + slack >= before.free, "{before:?} became {after:?}");
    Ok(())
}
