//! Puts the accesses of a warp's lanes together again, into the requests that a GPU would make.
//!
//! Lanes run one after another here. The `n`-th time that each of them comes to a site since the
//! last barrier counts as one request.

use rustc_hash::FxHashMap;

use super::access::Access;
use super::views::{Name, Space};
use super::{Run, lanes};
use crate::report::{Cost, Traffic, Use};

const SECTOR: u64 = 32;
const BANKS: u64 = 32;
/// The most that one lane moves in one request.
const WIDEST: u64 = 16;

#[derive(Clone, Copy, Default)]
struct Request {
    lanes: u32,
    /// Each lane's address, or its choice at a branch.
    values: [u64; 32],
}

#[derive(Default)]
struct SiteLog {
    visits: [usize; 32],
    requests: Vec<Request>,
}

/// By site, use and bytes for each lane.
#[derive(Default)]
pub struct WarpLog(FxHashMap<(u32, Use, u64), SiteLog>);

impl WarpLog {
    fn add(&mut self, key: (u32, Use, u64), lane: usize, value: u64) {
        let SiteLog { visits, requests } = self.0.entry(key).or_default();
        requests.resize(requests.len().max(visits[lane] + 1), Request::default());
        let request = &mut requests[visits[lane]];
        request.lanes |= 1 << lane;
        request.values[lane] = value;
        visits[lane] += 1;
    }

    pub fn drain_into(&mut self, traffic: &mut Traffic) {
        for ((site, kind, size), log) in self.0.drain() {
            let total = traffic.entry((site, kind)).or_default();
            log.requests.iter().for_each(|request| *total += request.cost(kind, size));
        }
    }
}

impl Request {
    /// The different units of `unit` bytes that the lanes in `mask` touch.
    fn units(&self, mask: u32, size: u64, unit: u64) -> Vec<u64> {
        let touched =
            |lane: usize| self.values[lane] / unit..=(self.values[lane] + (size - 1)) / unit;
        let mut units: Vec<_> = lanes(self.lanes & mask).flat_map(touched).collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    fn cost(&self, kind: Use, size: u64) -> Cost {
        let (steps, least) = match kind {
            Use::Branch => (self.units(!0, 1, 1).len() as u64, 1),
            Use::Global(_) => {
                let bytes = self.units(!0, size, 1).len() as u64;
                (self.units(!0, size, SECTOR).len() as u64, bytes.div_ceil(SECTOR))
            }
            // Wide accesses are served by halves or quarters of the warp.
            Use::Shared(_) => {
                let width = 32 / size.div_ceil(4) as u32;
                let parts =
                    (0..32).step_by(width as usize).map(|first| u32::MAX >> (32 - width) << first);
                let passes = parts.map(|mask| {
                    let mut banks = [0; BANKS as usize];
                    self.units(mask, size, 4)
                        .iter()
                        .for_each(|word| banks[(word % BANKS) as usize] += 1);
                    banks.into_iter().max().unwrap_or(0)
                });
                passes
                    .fold((0, 0), |(steps, least), passes| (steps + passes, least + passes.min(1)))
            }
        };
        Cost { requests: 1, lanes: self.lanes.count_ones().into(), steps, least }
    }
}

impl Run<'_> {
    pub fn log_access(&mut self, access: Access, view: usize) {
        let view = &self.views.all[view];
        let kind = match view.space {
            Space::Shared => Use::Shared(access.action),
            _ if view.allocation.is_some() || view.name == Name::Static => {
                Use::Global(access.action)
            }
            _ => return,
        };
        let piece = u64::from(self.sites.get(access.site).align)
            .min(WIDEST)
            .min(1 << access.size.trailing_zeros());
        for address in (access.address..access.address + access.size).step_by(piece as usize) {
            self.block.logs[self.rank / 32].add(
                (access.site, kind, piece),
                self.rank % 32,
                address,
            );
        }
    }

    pub fn log_branch(&mut self, choice: u64, site: u32) {
        let key = (self.locate(site), Use::Branch, 0);
        self.block.logs[self.rank / 32].add(key, self.rank % 32, choice);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::Action::Read;

    fn steps(kind: Use, size: u64, address: impl Fn(u64) -> u64) -> (u64, u64) {
        let request =
            Request { lanes: !0, values: std::array::from_fn(|lane| address(lane as u64)) };
        let Cost { steps, least, .. } = request.cost(kind, size);
        (steps, least)
    }

    #[test]
    fn sectors_follow_stride_and_alignment() {
        assert_eq!(steps(Use::Global(Read), 4, |lane| 4 * lane), (4, 4));
        assert_eq!(steps(Use::Global(Read), 4, |lane| 4 * lane + 4), (5, 4));
        assert_eq!(steps(Use::Global(Read), 4, |lane| 128 * lane), (32, 4));
        assert_eq!(steps(Use::Global(Read), 4, |_| 64), (1, 1));
        assert_eq!(steps(Use::Global(Read), 16, |lane| 16 * lane), (16, 16));
    }

    #[test]
    fn banks_conflict_only_on_different_words() {
        assert_eq!(steps(Use::Shared(Read), 4, |lane| 8 * lane), (2, 1));
        assert_eq!(steps(Use::Shared(Read), 4, |lane| 12 * lane), (1, 1));
        assert_eq!(steps(Use::Shared(Read), 4, |lane| 128 * lane), (32, 1));
        assert_eq!(steps(Use::Shared(Read), 4, |_| 128), (1, 1));
        assert_eq!(steps(Use::Shared(Read), 1, |lane| lane), (1, 1));
        assert_eq!(steps(Use::Shared(Read), 16, |lane| 16 * lane), (4, 4));
    }
}
