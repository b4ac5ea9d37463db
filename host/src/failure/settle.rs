//! Carries failures through a list of effects.

use std::collections::BTreeMap;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::effects::{Area, Effect};
use super::health::FailedRanges;
use super::{Effects, Failure, Health, PanicSlot, Progress, Role};
use crate::backend::Rows;

pub(super) enum Pass<'a> {
    /// Over work that has ended, of the stream's segment that ends at `position`.
    Settle { progress: &'a Progress, position: u64 },
    /// Over work that may be running. More panics can only add to what it finds.
    Forecast(&'a mut Forecast),
}

/// The failed ranges that allocations will have, by the address of their [`Health`].
#[derive(Default)]
pub(super) struct Forecast(BTreeMap<usize, FailedRanges>);

impl Pass<'_> {
    pub(super) fn run(&mut self, effects: &Effects, slots: &[PanicSlot]) {
        self.apply(effects, &mut slots.iter(), 0);
    }

    /// Gives the first failure among the launches.
    fn apply(
        &mut self,
        Effects { memories, list }: &Effects,
        slots: &mut slice::Iter<'_, PanicSlot>,
        first_serial: u64,
    ) -> Option<Failure> {
        let (mut first, mut operands_from) = (None, 0);
        for (index, effect) in list.iter().enumerate() {
            match effect {
                Effect::Operand(..) => continue,
                Effect::Launch(_) | Effect::Replay(..) | Effect::Foreign => {
                    let operands = list[operands_from..index].iter().filter_map(|e| match e {
                        Effect::Operand(area, role) => {
                            Some((&memories[area.memory], area.range(), *role))
                        }
                        _ => None,
                    });
                    let mut input = None;
                    for (health, range, _) in operands.clone().filter(|o| o.2 != Role::Overwrite) {
                        input = earlier(input, self.read(health, range));
                    }
                    self.note_use(input.as_ref());
                    let own = match effect {
                        Effect::Launch(serial) => {
                            let slot = slots.next().expect("each launch has a slot");
                            self.launch(slot, first_serial + serial, input.as_ref())
                        }
                        Effect::Replay(effects, serial) => self.apply(effects, slots, *serial),
                        _ => None,
                    };
                    let failure = earlier(input, own);
                    for (health, range, role) in operands {
                        if role == Role::Overwrite || (role == Role::Update && failure.is_some()) {
                            self.write(health, range, failure.clone());
                        }
                    }
                    first = earlier(first, failure);
                }
                Effect::Clear(area) => self.write(&memories[area.memory], area.range(), None),
                Effect::Copy(copy) => self.copy(memories, **copy),
                Effect::Check(area, verdict) => {
                    if let Self::Settle { .. } = self
                        && let Some(failure) = self.read(&memories[area.memory], area.range())
                    {
                        verdict.get_or_init(|| failure);
                    }
                }
                Effect::Return(area) => {
                    if let Some(failure) = self.read(&memories[area.memory], area.range())
                        && let Self::Settle { progress, position } = *self
                    {
                        progress.note(position, &failure, &failure);
                    }
                }
                Effect::Wait(segment) => self.note_use(segment.unreported()),
            }
            operands_from = index + 1;
        }
        first
    }

    /// Gives the launch's own failure.
    fn launch(&self, slot: &PanicSlot, serial: u64, input: Option<&Failure>) -> Option<Failure> {
        let own = slot.error().map(|error| Failure::new(serial, error));
        match (self, &own) {
            (Self::Settle { progress, position }, Some(own)) => {
                progress.note(*position, own, input.unwrap_or(own));
            }
            (Self::Forecast(_), None) if input.is_some() => slot.stop(),
            _ => {}
        }
        own
    }

    /// Each byte takes the state of the one that it is copied from.
    fn copy(&mut self, memories: &[Arc<Health>], (from, to, rows): (Area, Area, Rows)) {
        let (source, target) = (&memories[from.memory], &memories[to.memory]);
        if self.read(source, from.range()).is_none() && self.read(target, to.range()).is_none() {
            return;
        }
        let is_dense = rows.from_pitch == rows.bytes && rows.to_pitch == rows.bytes;
        let rows =
            if is_dense { Rows::one(rows.from, rows.to, rows.bytes * rows.count) } else { rows };
        let mut first = None;
        for (from, to) in rows.starts() {
            let bytes = rows.bytes as u64;
            let parts: Vec<_> = self.with_ranges(source, |ranges| {
                let parts = ranges.within(from..from + bytes);
                parts.map(|(part, failure)| (part, failure.clone())).collect()
            });
            self.write(target, to..to + bytes, None);
            for (part, failure) in parts {
                first = earlier(first, Some(failure.clone()));
                self.write(target, part.start - from + to..part.end - from + to, Some(failure));
            }
        }
        self.note_use(first.as_ref());
    }

    fn note_use(&self, failure: Option<&Failure>) {
        if let (Self::Settle { progress, position }, Some(failure)) = (self, failure) {
            progress.note_if_new(*position, failure);
        }
    }

    fn may_have_failures(&self, health: &Arc<Health>) -> bool {
        health.has_failures()
            || matches!(self, Self::Forecast(forecast) if forecast.0.contains_key(&key(health)))
    }

    fn read(&mut self, health: &Arc<Health>, range: Range<u64>) -> Option<Failure> {
        self.may_have_failures(health).then(|| self.with_ranges(health, |all| all.first(range)))?
    }

    fn write(&mut self, health: &Arc<Health>, range: Range<u64>, failure: Option<Failure>) {
        if failure.is_some() || self.may_have_failures(health) {
            self.with_ranges(health, |all| all.set(range, failure));
        }
    }

    fn with_ranges<T>(
        &mut self,
        health: &Arc<Health>,
        action: impl FnOnce(&mut FailedRanges) -> T,
    ) -> T {
        match self {
            Self::Settle { .. } => health.with_ranges(action),
            Self::Forecast(forecast) => {
                let settled = || health.with_ranges(|ranges| ranges.clone());
                action(forecast.0.entry(key(health)).or_insert_with(settled))
            }
        }
    }
}

fn key(health: &Arc<Health>) -> usize {
    Arc::as_ptr(health).addr()
}

#[inline]
fn earlier(a: Option<Failure>, b: Option<Failure>) -> Option<Failure> {
    match (a, b) {
        (Some(a), Some(b)) => Failure::first([a, b]),
        (a, b) => a.or(b),
    }
}
