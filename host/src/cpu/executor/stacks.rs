//! Coroutine stacks, which cost system calls to make and so are kept between launches.

use std::sync::{Mutex, PoisonError};

use corosensei::stack::DefaultStack;

use crate::{Error, ErrorKind, Result};

/// Only the pages that a thread touches take memory.
const BYTES: usize = 512 << 10;

struct Stack(DefaultStack);

// SAFETY: an unused stack is only a mapping.
unsafe impl Send for Stack {}

static FREE_LIST: Mutex<Vec<Stack>> = Mutex::new(Vec::new());

/// One worker's stacks.
#[derive(Default)]
pub(super) struct Stacks(Vec<Stack>);

impl Stacks {
    pub(super) fn take(&mut self) -> Result<DefaultStack> {
        let free =
            self.0.pop().or_else(|| FREE_LIST.lock().unwrap_or_else(PoisonError::into_inner).pop());
        free.map_or_else(|| DefaultStack::new(BYTES), |stack| Ok(stack.0)).map_err(|error| {
            let message =
                format!("cannot map a stack for a kernel's thread: {error}; use smaller blocks");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    pub(super) fn give(&mut self, stack: DefaultStack) {
        self.0.push(Stack(stack));
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        FREE_LIST.lock().unwrap_or_else(PoisonError::into_inner).append(&mut self.0);
    }
}
