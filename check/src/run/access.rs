//! Judges each access to memory.

use super::history::Visit;
use super::views::Space;
use super::{Outcome, Run};
use crate::site::Action;

/// What a site used last, which it will most likely use again.
#[derive(Clone, Copy)]
pub struct SiteCache {
    view: u32,
    /// The address bits that must be clear.
    misaligned: u32,
}

impl SiteCache {
    pub const NONE: Self = Self { view: u32::MAX, misaligned: 0 };
}

/// One access by the running thread.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    pub size: u64,
    pub site: u32,
    pub action: Action,
}

impl Run<'_> {
    /// The view that the site used last, if that will do.
    #[inline(always)]
    fn usual_view(&self, access: Access) -> Option<usize> {
        let cache = self.site_caches[access.site as usize];
        let view = self.views.all.get(cache.view as usize)?;
        let fits = access.size > 0
            && view.holds(access.address, access.size)
            && access.address as u32 & cache.misaligned == 0;
        fits.then_some(cache.view as usize)
    }

    /// Makes a read whose every circumstance is the usual one, and gives the host's address for it.
    #[inline(always)]
    pub fn try_read(&mut self, access: Access) -> Option<u64> {
        let view = &self.views.all[self.usual_view(access)?];
        let at = access.address - view.start + view.base;
        let (shadow, real) = match view.space {
            Space::ReadOnly => return view.was_written.then_some(access.address),
            _ if access.size != 4 || !at.is_multiple_of(4) => return None,
            Space::Shared if self.block.copies.are_used() => return None,
            Space::Shared => {
                let real = self.block.shared_address(at);
                (&mut self.block.shadow, real)
            }
            Space::Area(area) => (&mut self.views.areas[area].shadow, access.address),
        };
        let order = &self.block.order;
        let visit =
            Visit { order, stamp: order.stamp(access.site), action: Action::Read, scopes: None };
        shadow.try_read_word(at, visit, view.was_written, &mut self.shadow_bytes).then_some(real)
    }

    /// The view that holds an access; `None` if it needs no more attention.
    #[inline(always)]
    pub fn view_for(&mut self, access: Access) -> Outcome<Option<usize>> {
        self.usual_view(access).map_or_else(|| self.search(access), |view| Ok(Some(view)))
    }

    #[inline(never)]
    fn search(&mut self, access: Access) -> Outcome<Option<usize>> {
        let Access { address, size, action, .. } = access;
        let stack = &self.block.threads[self.rank].stack;
        if size == 0 || (stack.contains(&address) && size <= stack.end - address) {
            return Ok(None);
        }
        let site = &self.program.sites[access.site as usize];
        let located = Access { site: self.locate(access.site), ..access };
        let Some(index) = self.views.find(address, size, site.origin, self.memory) else {
            return Err(self.wild_access(located));
        };
        let view = &self.views.all[index];
        if !view.holds(address, size) {
            return Err(self.outside_view(located, index));
        } else if !address.is_multiple_of(site.align.into()) {
            return Err(self.misaligned(located, index));
        } else if action.writes() && !view.is_writable {
            return Err(self.read_only(located, index));
        }
        if self.settings.reports_memory {
            self.log_access(located, index);
        } else if located.site == access.site {
            self.site_caches[access.site as usize] =
                SiteCache { view: index as u32, misaligned: site.align - 1 };
        }
        Ok(Some(index))
    }

    /// Where the host has the memory at `address` of a view.
    #[inline(always)]
    pub fn real_address(&mut self, address: u64, view: usize) -> u64 {
        let view = &self.views.all[view];
        match view.space {
            Space::Shared => self.block.shared_address(address - view.start + view.base),
            _ => address,
        }
    }

    /// Checks and records a plain access, and gives the host's address for it.
    #[inline(always)]
    pub fn access(&mut self, access: Access) -> Outcome<u64> {
        let Some(view) = self.view_for(access)? else { return Ok(access.address) };
        self.record(access, view)?;
        Ok(self.real_address(access.address, view))
    }

    /// Records once more an access that has been made.
    pub fn repeat(&mut self, access: Access) -> Outcome {
        let view = self.views.find(access.address, access.size, None, self.memory);
        let holds = |&view: &usize| self.views.all[view].holds(access.address, access.size);
        view.filter(|view| access.size > 0 && holds(view))
            .map_or(Ok(()), |view| self.record(access, view))
    }

    #[inline(always)]
    fn record(&mut self, access: Access, index: usize) -> Outcome {
        let access = Access { site: self.locate(access.site), ..access };
        let Access { address, size, site, action } = access;
        let view = &self.views.all[index];
        let (at, was_written) = (address - view.start + view.base, view.was_written);
        let space = view.space;
        let shadow = match space {
            Space::Shared => {
                if self.block.copies.are_used()
                    && let Some(copy) = self.block.copies.towards(at, size)
                {
                    self.before_the_wait(access, index, copy);
                    return Ok(());
                }
                &mut self.block.shadow
            }
            Space::Area(area) => {
                if action == Action::Write {
                    self.spin.advanced();
                }
                &mut self.views.areas[area].shadow
            }
            Space::ReadOnly => {
                if !was_written {
                    self.check_written(access, index);
                }
                return Ok(());
            }
        };
        let (order, sites) = (&self.block.order, &self.sites);
        let is_block_scoped: &dyn Fn(u32) -> bool = &|site| sites.get(site).is_block_scoped;
        let has_scopes =
            action.is_atomic() && space != Space::Shared && order.synchronization.has_block_atomics;
        let scopes = has_scopes.then_some(is_block_scoped);
        let visit = Visit { order, stamp: order.stamp(site), action, scopes };
        let found = shadow.record(at..at + size, visit, &mut self.shadow_bytes);
        if let Some((earlier, first)) = found.earlier {
            self.race(Access { address: address + (first - at), ..access }, index, earlier);
        }
        if found.unwritten && !was_written && action.reads() {
            self.check_written(access, index);
        }
        self.check_shadow_size()
    }

    /// Looks closer at a read of bytes that this launch had not all written.
    #[inline(never)]
    fn check_written(&mut self, access: Access, index: usize) {
        let (view, end) = (&self.views.all[index], access.address + access.size);
        let allocation = view.allocation.as_ref();
        if allocation.is_some_and(|allocation| allocation.is_written(access.address..end)) {
            return;
        }
        let shadow = match view.space {
            // It has just been recorded, as a write.
            _ if access.action == Action::AtomicUpdate => None,
            Space::Shared => Some(&self.block.shadow),
            Space::Area(area) => Some(&self.views.areas[area].shadow),
            Space::ReadOnly => None,
        };
        let is_written = |byte: u64| {
            shadow.is_some_and(|shadow| shadow.is_written(byte - view.start + view.base))
                || allocation.is_some_and(|allocation| allocation.is_written(byte..byte + 1))
        };
        let unit = u64::from(self.sites.get(access.site).unit).min(access.size);
        let mut units = (access.address..=end - unit).step_by(unit as usize);
        if let Some(address) = units.find(|&start| !(start..start + unit).any(is_written)) {
            self.unwritten(Access { address, ..access }, index);
        }
    }

    /// Records an atomic that has just been done, and passes on what it acquires and releases.
    pub fn atomic(&mut self, access: Access, view: usize) -> Outcome {
        let site = &self.program.sites[access.site as usize];
        let is_shared = self.views.all[view].space == Space::Shared;
        let released = if is_shared { &self.block.released } else { &self.released };
        if let Some(from) = released.get(&access.address).filter(|_| access.action.reads()) {
            self.block.order.acquire(site, from);
        }
        self.record(access, view)?;

        let released = if is_shared { &mut self.block.released } else { &mut self.released };
        // A store ends what earlier writes released, and an update carries it on.
        if access.action == Action::AtomicWrite {
            released.remove(&access.address);
        }
        if access.action.writes() && self.block.order.would_release(site) {
            self.block.order.release(
                site,
                released.entry(access.address).or_default(),
                self.resident > 1,
            );
        }
        self.check_clock()
    }
}
