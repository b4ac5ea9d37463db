//! Masks that leave one run of each row.

use core::ops::{Bound, RangeBounds};

use super::layout::{self, Place};
use super::{Element, Tile};

impl<T: Element, const ROWS: usize, const COLS: usize> Tile<T, ROWS, COLS> {
    /// Puts `fill` in place of each element whose column is outside `kept(row)`. The range may reach
    /// beyond the tile on either side.
    ///
    /// It takes fewer registers and instructions than [`masked`](Self::masked).
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn banded<R: RangeBounds<i32>>(self, fill: T, kept: impl Fn(i32) -> R) -> Self {
        let place = Place::own::<ROWS>();
        // With the ends counted from this thread's first column, each test is against a constant.
        let own = |end: &i32| end.saturating_sub(place.col(0) as i32);
        let ends = |half| -> (Bound<i32>, Bound<i32>) {
            let range = kept(place.row(layout::pair(0, half)) as i32);
            (range.start_bound().map(own), range.end_bound().map(own))
        };
        let ends = [ends(0), ends(1)];
        Self::from_slots(|slot| {
            let is_kept = ends[layout::half(slot)].contains(&(Place::of(0).col(slot) as i32));
            if is_kept { self.slots()[slot] } else { fill }
        })
    }
}
