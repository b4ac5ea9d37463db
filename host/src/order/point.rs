//! Positions on a stream that can be waited for.

use std::sync::Arc;

use crate::backend::Fence;
use crate::failure::Segment;
use crate::{Result, callback};

pub(crate) struct Point {
    pub(crate) fence: Box<dyn Fence>,
    /// The stream's work since the point before.
    pub(crate) segment: Arc<Segment>,
}

impl Point {
    pub(super) fn position(&self) -> u64 {
        self.segment.position()
    }

    /// Blocks until the stream gets here, and settles the work before.
    pub(crate) fn wait(&self) -> Result<()> {
        callback::forbid()?;
        self.fence.wait()?;
        self.segment.settle();
        Ok(())
    }

    /// Settles the work before, and tells so, if the stream has got here.
    pub(crate) fn try_settle(&self) -> Result<bool> {
        let is_done = self.segment.is_settled() || self.fence.is_done()?;
        if is_done {
            self.segment.settle();
        }
        Ok(is_done)
    }
}
