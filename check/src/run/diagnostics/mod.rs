//! Puts what has gone wrong into words.

mod accesses;
mod threads;

use std::io;

use super::{Run, Stopped, position};
use crate::launch::Failure;
use crate::report::{Finding, Kind, Label};
use crate::settings::MEMORY_LIMIT;

/// A position, without the axes that its launch does not use.
fn coordinates(rank: u32, size: [u32; 3]) -> String {
    match (position(rank, size), size) {
        ([x, ..], [_, 1, 1]) => x.to_string(),
        ([x, y, _], [_, _, 1]) => format!("({x}, {y})"),
        ([x, y, z], _) => format!("({x}, {y}, {z})"),
    }
}

impl Run<'_> {
    /// Names the thread that has this number in the launch.
    fn who(&self, thread: u32) -> String {
        let rank = coordinates(thread & ((1 << self.rank_bits) - 1), self.launch.block);
        format!(
            "thread {rank} of block {}",
            coordinates(thread >> self.rank_bits, self.launch.grid)
        )
    }

    /// Names a thread of the running block.
    fn who_here(&self, rank: usize) -> String {
        self.who(self.block.order.stamp(0).thread >> self.rank_bits << self.rank_bits | rank as u32)
    }

    fn label(&self, site: u32, text: String) -> Label {
        Label { frames: self.sites.frames(site), text }
    }

    /// Adds a finding after which the launch cannot go on.
    fn stop(&mut self, kind: Kind, title: &str, labels: Vec<Label>, help: &str) -> Stopped {
        self.findings.add(None, Finding { kind, title: title.into(), labels, help: help.into() });
        self.is_stopped = true;
        Stopped
    }

    pub fn too_large(&mut self, problem: String) -> Stopped {
        self.fail(Failure::TooLarge(format!(
            "cannot check `{}`: {problem}; launch it on a smaller input or with fewer blocks, since \
             a few blocks show the same faults as many",
            self.launch.name
        )))
    }

    #[cold]
    pub fn too_much_shadow(&mut self) -> Stopped {
        self.too_large(format!(
            "by block {} of {} its shadow memory has passed the {} MiB that {MEMORY_LIMIT} allows",
            self.started,
            self.blocks,
            self.settings.shadow_bytes >> 20
        ))
    }

    pub fn no_stack(&mut self, error: &io::Error) -> Stopped {
        self.too_large(format!("there is no stack for another of its threads ({error})"))
    }

    fn panicked(&mut self, message: String, file: String, line: u32, column: u32) -> Stopped {
        let (block, thread) = (self.block.position, self.positions[self.rank]);
        self.fail(Failure::Panic { message, file, line, column, block, thread })
    }

    pub fn panicked_at(&mut self, site: usize, values: [u64; 4]) -> Stopped {
        let site = &self.program.panic_sites[site];
        self.panicked(site.message(&values), site.file.clone(), site.line, site.column)
    }

    /// Reports the panic that the device crate's handler has written down.
    pub fn formatted_panic(&mut self) -> Stopped {
        // SAFETY: it outlives the run, and no thread is touching it.
        let fault = unsafe { (*self.hidden).fault };
        let text = fault.text.get(..fault.text_len as usize).unwrap_or_default();
        let (file, message) = text.split_at_checked(fault.file_len as usize).unwrap_or_default();
        let [file, message] =
            [file, message].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        self.panicked(message, file, fault.line, fault.column)
    }

    pub fn stack_overflow(&mut self, site: u32) -> Stopped {
        let site = self.locate(site);
        let place = self.sites.frames(site).first().map(|at| (at.short_path(), at.line, at.column));
        let (file, line, column) = place.unwrap_or_default();
        let message = "stack overflow: the recursion is too deep; bound it, or use a loop";
        self.panicked(message.into(), file, line, column)
    }

    pub fn reached_unreachable(&mut self, site: u32) -> Stopped {
        let site = self.locate(site);
        let label = self.label(site, format!("{} gets here", self.who_here(self.rank)));
        let help = "some unsafe code has broken a promise, or has made an invalid value";
        self.stop(Kind::Undefined, "code that cannot be reached was reached", vec![label], help)
    }
}
