//! Findings about threads that wait for one another.

use crate::hooks::Collective;
use crate::report::{Kind, Label};
use crate::run::collectives::Request;
use crate::run::{Run, Stopped};
use crate::settings::SPIN_LIMIT;

const SAME_CALLS: &str = "every lane in a mask must make the same call with the same mask; move the \
                          call out of the branch, or use a `warp::Group` of the lanes that take it";

impl Run<'_> {
    /// Says where a thread of the running block waits.
    fn waiting(&self, rank: usize, more: &str) -> Label {
        let Request { site, collective, mask, .. } = self.block.threads[rank].request;
        let what = match collective {
            Collective::Barrier => "at this barrier".into(),
            _ => format!("here with the mask {mask:#010x}"),
        };
        self.label(site, format!("{} waits {what}{more}", self.who_here(rank)))
    }

    pub fn partial_barrier(&mut self, waiting: usize, absent: usize) -> Stopped {
        let label =
            self.waiting(waiting, &format!(", but {} ends without it", self.who_here(absent)));
        let help = "every thread of the block must reach it: move it out of the branch or the loop, \
                    and let idle threads skip the work instead of returning";
        self.stop(Kind::Barrier, "only part of a block reaches a barrier", vec![label], help)
    }

    pub fn different_barriers(&mut self, first: usize, second: usize) -> Stopped {
        let labels = vec![self.waiting(first, ""), self.waiting(second, "")];
        let help = "every thread of the block must reach the same barriers in the same order; move \
                    them out of branches and loops that depend on the thread";
        self.stop(Kind::Barrier, "the threads of a block wait at different barriers", labels, help)
    }

    pub fn outside_own_mask(&mut self) -> Stopped {
        let label =
            self.waiting(self.rank, &format!(", which lacks its own lane {}", self.rank % 32));
        self.stop(Kind::Warp, "warp operation with a wrong mask", vec![label], SAME_CALLS)
    }

    pub fn different_warp_calls(&mut self, first: usize, second: usize) -> Stopped {
        let labels = vec![self.waiting(first, ""), self.waiting(second, "")];
        self.stop(Kind::Warp, "lanes exchange values from different places", labels, SAME_CALLS)
    }

    pub fn absent_lane(&mut self, rank: usize) -> Stopped {
        let Request { site, mask, source, .. } = self.block.threads[rank].request;
        let (why, help) = if mask >> source & 1 == 0 {
            (format!("is not in the mask {mask:#010x}"), "read only from the lanes of the group")
        } else if rank / 32 * 32 + source as usize >= self.block.threads.len() {
            let help = "launch whole warps, or use `warp::reduce`, which leaves absent lanes out";
            ("this block does not have".into(), help)
        } else {
            let help = "let all lanes make the call, the idle ones with a neutral value";
            ("has ended without making this call".into(), help)
        };
        let label =
            self.label(site, format!("{} reads lane {source}, which {why}", self.who_here(rank)));
        self.stop(Kind::Warp, "shuffle from an absent lane", vec![label], help)
    }

    /// No thread of the running block can go on.
    pub fn stuck(&mut self) -> Stopped {
        let (first, second) = self.stuck_pair();
        let labels = vec![self.waiting(first, ""), self.waiting(second, "")];
        let title = "lanes wait for ever for others of their mask";
        self.stop(Kind::Deadlock, title, labels, SAME_CALLS)
    }

    pub fn spins_for_ever(&mut self) -> Stopped {
        let (thread, site) = self.spin.spinner.expect("a thread has polled");
        let mut labels = vec![self.label(site, format!("{} spins here", self.who(thread)))];
        labels.extend(self.block.at_barrier.first().map(|&rank| self.waiting(rank, "")));
        let (title, cure) = if self.started < self.blocks && labels.len() == 1 {
            let cure = "a GPU need not start a block before others have ended: wait only for blocks \
                        that started earlier, or write `#[kernel(cooperative)]`";
            ("spin-wait on a block that may never be scheduled", cure)
        } else {
            (
                "spin-wait that no thread ends",
                "make sure that some thread gets to write what it waits for",
            )
        };
        let limit = self.settings.spin_limit;
        let help = format!(
            "{cure}\nno thread got further for {limit:?}; if it was working, raise {SPIN_LIMIT}"
        );
        self.stop(Kind::Deadlock, title, labels, &help)
    }
}
