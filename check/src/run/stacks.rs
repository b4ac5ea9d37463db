//! Coroutine stacks, which cost system calls to make and so are kept between launches.

use std::io;
use std::sync::Mutex;

use corosensei::stack::{DefaultStack, StackPointer};

use crate::lock;

/// Twice what a GPU allows. Only the pages that a thread touches take memory.
const BYTES: usize = 1 << 20;

/// A stack that starts a little below its mapping's end, so that the threads of a block do not all
/// compete for the same cache sets.
pub struct Stack {
    mapping: DefaultStack,
    skew: usize,
}

// SAFETY: an unused stack is only a mapping.
unsafe impl Send for Stack {}

// SAFETY: it is a part of a valid stack with the same guard page, and the skew keeps it aligned.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.mapping.base().get() - self.skew).expect("it lies in the mapping")
    }

    fn limit(&self) -> StackPointer {
        self.mapping.limit()
    }
}

static SPARE: Mutex<Vec<Stack>> = Mutex::new(Vec::new());

/// One launch's stacks.
#[derive(Default)]
pub struct Stacks {
    free: Vec<Stack>,
    made: usize,
}

impl Stacks {
    pub fn take(&mut self) -> io::Result<Stack> {
        if let Some(stack) = self.free.pop().or_else(|| lock(&SPARE).pop()) {
            return Ok(stack);
        }
        self.made += 1;
        Ok(Stack { mapping: DefaultStack::new(BYTES)?, skew: self.made * 320 % 4096 })
    }

    pub fn give(&mut self, stack: Stack) {
        self.free.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        lock(&SPARE).append(&mut self.free);
    }
}
