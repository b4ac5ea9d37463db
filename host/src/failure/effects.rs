//! What operations do to the data, as far as failures care.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use warpsmith_device::launch::Access;

use super::{Health, Segment, Verdict};
use crate::backend::{Command, Rows};
use crate::memory::Span;

/// The operations of a journal or a sequence, in order.
#[derive(Default)]
pub(crate) struct Effects {
    pub(super) memories: Vec<Arc<Health>>,
    pub(super) list: Vec<Effect>,
}

/// What a launch does with one of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    /// It may read any of it, and write any of it.
    Update,
    /// It writes all of it, and reads none of what was there.
    Overwrite,
}

#[derive(Clone, Copy)]
pub(super) struct Area {
    /// An index into [`Effects::memories`].
    pub(super) memory: usize,
    start: u64,
    end: u64,
}

pub(super) enum Effect {
    /// Belongs to the next `Launch`, `Replay` or `Foreign`.
    Operand(Area, Role),
    /// A kernel or a callback, which has the next panic slot. In a sequence, its serial counts from
    /// the replay's.
    Launch(u64),
    Replay(Arc<Effects>, u64),
    /// Another library's work.
    Foreign,
    /// A fill or an upload, or the program's word that the data will do.
    Clear(Area),
    Copy(Box<(Area, Area, Rows)>),
    /// The host reads it.
    Check(Area, Verdict),
    /// It goes back to its owner, who can learn of a failure only from the stream.
    Return(Area),
    /// The program has made the stream wait for this event.
    Wait(Arc<Segment>),
}

impl Role {
    #[inline]
    pub(crate) fn of(access: Access, overwrites: bool) -> Self {
        match access {
            Access::Read => Self::Read,
            Access::Write if overwrites => Self::Overwrite,
            Access::Write => Self::Update,
        }
    }
}

impl Area {
    pub(super) fn range(self) -> Range<u64> {
        self.start..self.end
    }
}

impl Effects {
    /// Makes room first, so that the effect is written in place and not copied there.
    #[inline(always)]
    fn push(&mut self, effect: impl FnOnce() -> Effect) {
        self.list.extend(iter::once_with(effect));
    }

    #[inline(always)]
    fn area(&mut self, health: &Arc<Health>, Range { start, end }: Range<u64>) -> Area {
        let hint = health.place.load(Relaxed);
        let is_held = self.memories.get(hint).is_some_and(|known| Arc::ptr_eq(known, health));
        let memory = if is_held { hint } else { self.hold(health) };
        Area { memory, start, end }
    }

    #[inline(never)]
    fn hold(&mut self, health: &Arc<Health>) -> usize {
        health.place.store(self.memories.len(), Relaxed);
        self.memories.push(Arc::clone(health));
        self.memories.len() - 1
    }

    fn area_of(&mut self, span: Span<'_>) -> Area {
        self.area(&span.memory.health, span.range())
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, health: &Arc<Health>, range: Range<u64>, role: Role) {
        if role != Role::Read {
            health.put_at_risk();
        }
        self.operand_at_no_risk(health, range, role);
    }

    #[inline(always)]
    pub(super) fn operand_at_no_risk(
        &mut self,
        health: &Arc<Health>,
        range: Range<u64>,
        role: Role,
    ) {
        let area = self.area(health, range);
        self.push(|| Effect::Operand(area, role));
    }

    #[inline(always)]
    pub(crate) fn launch<'a>(
        &mut self,
        serial: u64,
        operands: impl Iterator<Item = (Span<'a>, Role)>,
    ) {
        for (span, role) in operands {
            self.operand(&span.memory.health, span.range(), role);
        }
        self.push(|| Effect::Launch(serial));
    }

    /// A fill of one span, or a copy from the first of two to the second.
    pub(crate) fn transfer(&mut self, command: &Command<'_>, spans: &[Span<'_>]) {
        match (command, spans) {
            (Command::Fill { .. }, &[to]) => self.clear(to),
            (Command::Copy(rows), &[from, to]) => {
                to.memory.health.put_at_risk();
                let copy = (self.area_of(from), self.area_of(to), *rows);
                self.list.push(Effect::Copy(Box::new(copy)));
            }
            _ => unreachable!("a transfer is a fill or a copy"),
        }
    }

    pub(crate) fn clear(&mut self, span: Span<'_>) {
        let area = self.area_of(span);
        self.list.push(Effect::Clear(area));
    }

    /// Asks whether `span` has failed at this place.
    pub(crate) fn check(&mut self, span: Span<'_>) -> Verdict {
        let (area, verdict) = (self.area_of(span), Verdict::default());
        self.list.push(Effect::Check(area, Arc::clone(&verdict)));
        verdict
    }

    /// Has the stream report it if `span` has failed at this place.
    pub(crate) fn give_back(&mut self, span: Span<'_>) {
        let area = self.area_of(span);
        self.list.push(Effect::Return(area));
    }
}
