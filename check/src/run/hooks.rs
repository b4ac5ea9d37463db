//! The definitions of the [`Hooks`].

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::LazyLock;
use std::time::Instant;

use warpsmith_image::abi::code;

use super::access::Access;
use super::block::Path;
use super::collectives::Request;
use super::views::{Name, Space};
use super::{Effects, Outcome, Run};
use crate::hooks::{Collective, Hooks, Register};
use crate::site::Action;

pub static HOOKS: Hooks = Hooks {
    read,
    write,
    before_atomic,
    after_atomic,
    fence,
    outside_local,
    barrier,
    warp,
    shuffle,
    reduce,
    sleep,
    shared_offset,
    is_global,
    start_copy,
    commit_copies,
    wait_for_copies,
    register,
    clock,
    enter,
    leave,
    branch,
    exit,
    panic,
    unreachable,
    malloc,
    free,
    print,
};

thread_local! {
    static RUN: Cell<*mut Run<'static>> = const { Cell::new(ptr::null_mut()) };
}

/// Lets the hooks on this system thread see `run` while `f` runs.
pub(super) fn lend(run: &mut Run<'_>, f: impl FnOnce()) {
    RUN.set(ptr::from_mut(run).cast());
    f();
    RUN.set(ptr::null_mut());
}

/// Calls never nest, and `f` never switches threads.
#[inline(always)]
pub(super) fn with_run<R>(f: impl FnOnce(&mut Run<'_>) -> R) -> R {
    // SAFETY: the scheduler and the hooks run only inside `lend`, and this is the only borrow.
    f(unsafe { &mut *RUN.get() })
}

/// Goes back to the scheduler, until this thread is chosen from among the ready ones.
#[inline(always)]
fn suspend() {
    let yielder = with_run(|run| run.block.threads[run.rank].yielder);
    // SAFETY: it is the running coroutine's, and lives on its stack.
    unsafe { &*yielder }.suspend(());
}

/// Does `step`, and never returns if that stops the launch.
#[inline(always)]
fn attempt<T>(step: impl FnOnce(&mut Run<'_>) -> Outcome<T>) -> T {
    with_run(step).unwrap_or_else(|_| {
        suspend();
        unreachable!("no thread of a stopped launch is resumed")
    })
}

fn let_others_run() {
    with_run(|run| {
        run.block.ready.push_back(run.rank);
        run.has_yielded = true;
    });
    suspend();
}

/// Counts an access, and tells whether it is the last of this thread's turn.
#[inline(always)]
fn is_last_of_turn(run: &mut Run<'_>) -> bool {
    run.quantum -= 1;
    run.quantum == 0
}

/// A thread whose turns keep ending at reads of unchanged memory is spinning on a plain variable.
#[cold]
fn end_turn(access: Access) {
    attempt(|run| {
        let view = run.views.find(access.address, access.size, None, run.memory);
        let may_change = |&view: &usize| {
            let view = &run.views.all[view];
            view.space != Space::ReadOnly && view.holds(access.address, 1)
        };
        let Some(view) = view.filter(may_change) else {
            run.spin.advanced();
            return Ok(());
        };
        let byte =
            ptr::with_exposed_provenance::<u8>(run.real_address(access.address, view) as usize);
        // SAFETY: the view holds the byte.
        run.poll(access, view, unsafe { byte.read_volatile() }.into(), true).map(drop)
    });
    let_others_run();
}

impl Run<'_> {
    /// Notes that the running thread has read `value`, and tells whether that was known.
    fn poll(&mut self, access: Access, view: usize, value: u64, is_long: bool) -> Outcome<bool> {
        if !self.spin.is_old_news(access.address, value) {
            return Ok(false);
        }
        // `pause` polls the launch's state, but what a loop waits for says more.
        let stamp = self.block.order.stamp(access.site);
        let is_news = self.spin.spinner.is_none_or(|(thread, _)| thread != stamp.thread);
        if is_news || self.views.all[view].name != Name::Hidden {
            self.spin.spinner = Some((stamp.thread, self.locate(access.site)));
        }
        if self.spin.idled(is_long, self.settings.spin_limit) {
            return Err(self.spins_for_ever());
        }
        Ok(true)
    }
}

extern "C" fn read(address: u64, size: u64, site: u64) -> u64 {
    let access = Access { address, size, site: site as u32, action: Action::Read };
    let usual = with_run(|run| if is_last_of_turn(run) { None } else { run.try_read(access) });
    usual.unwrap_or_else(|| read_slowly(address, size, site))
}

#[inline(never)]
extern "C" fn read_slowly(address: u64, size: u64, site: u64) -> u64 {
    let access = Access { address, size, site: site as u32, action: Action::Read };
    if with_run(|run| run.quantum == 0) {
        end_turn(access);
    }
    attempt(|run| run.access(access))
}

extern "C" fn write(address: u64, size: u64, site: u64) -> u64 {
    attempt(|run| run.access(Access { address, size, site: site as u32, action: Action::Write }))
}

extern "C" fn outside_local(offset: u64, size: u64, len: u64, site: u64) -> u64 {
    attempt(|run| Err(run.outside_local(offset, size, len, site as u32)))
}

extern "C" fn before_atomic(address: u64, size: u64, site: u64) -> u64 {
    if with_run(is_last_of_turn) {
        let_others_run();
    }
    attempt(|run| {
        let action = run.program.sites[site as usize].action;
        run.atomic_view = run.view_for(Access { address, size, site: site as u32, action })?;
        Ok(run.atomic_view.map_or(address, |view| run.real_address(address, view)))
    })
}

extern "C" fn after_atomic(address: u64, size: u64, old: u64, wrote: u64, site: u64) -> u64 {
    let should_yield = attempt(|run| {
        let Some(view) = run.atomic_view else { return Ok(false) };
        let details = &run.program.sites[site as usize];
        let action = if wrote == 0 { Action::AtomicRead } else { details.action };
        let access = Access { address, size, site: site as u32, action };
        run.atomic(access, view)?;
        let is_idle = details.polls && run.poll(access, view, old, false)?;
        run.polls_left -= u32::from(is_idle || run.random.is_some());
        Ok(run.polls_left == 0)
    });
    if should_yield {
        let_others_run();
    }
    0
}

extern "C" fn fence(site: u64) -> u64 {
    attempt(|run| {
        run.block.order.fence(&run.program.sites[site as usize]);
        run.check_clock().map(|()| 0)
    })
}

#[inline(always)]
fn meet(request: Request) -> u64 {
    attempt(|run| run.meet(request));
    suspend();
    with_run(|run| run.block.threads[run.rank].result.into())
}

extern "C" fn barrier(value: u64, site: u64) -> u64 {
    meet(Request {
        collective: Collective::Barrier,
        site: site as u32,
        value,
        ..Request::default()
    })
}

extern "C" fn warp(collective: Collective, mask: u64, value: u64, site: u64) -> u64 {
    meet(Request { collective, site: site as u32, mask: mask as u32, value, ..Request::default() })
}

extern "C" fn shuffle(
    mode: u64,
    mask: u64,
    value: u64,
    operand: u64,
    width: u64,
    site: u64,
) -> u64 {
    let (lane, operand) = (with_run(|run| run.rank as u64 % 32), operand % 32);
    let first = lane & !(width - 1);
    let source = match mode as u32 {
        code::SHUFFLE_INDEX => Some(first + (operand & (width - 1))),
        code::SHUFFLE_UP => lane.checked_sub(operand).filter(|&source| source >= first),
        code::SHUFFLE_DOWN => Some(lane + operand),
        _ => Some(lane ^ operand),
    };
    let source = source.filter(|&source| source < first + width).unwrap_or(lane) as u32;
    let (collective, site, mask) = (Collective::Shuffle, site as u32, mask as u32);
    meet(Request { collective, site, mask, value, source, path: Path::default() })
}

extern "C" fn reduce(op: u64, mask: u64, value: u64, site: u64) -> u64 {
    let (collective, site, mask) = (Collective::Reduce, site as u32, mask as u32);
    meet(Request { collective, site, mask, value, source: op as u32, path: Path::default() })
}

extern "C" fn shared_offset(address: u64) -> u64 {
    with_run(|run| run.shared_offset(address))
}

extern "C" fn is_global(address: u64) -> u64 {
    with_run(|run| run.is_global(address).into())
}

extern "C" fn start_copy(to: u64, from: u64, size: u64, bytes: u64, write: u64, read: u64) -> u64 {
    let read =
        Access { address: from, size: bytes.min(size), site: read as u32, action: Action::Read };
    attempt(|run| run.start_copy(to, size, write as u32, read).map(|()| 0))
}

extern "C" fn commit_copies() -> u64 {
    with_run(|run| run.commit_copies());
    0
}

extern "C" fn wait_for_copies(pending_groups: u64) -> u64 {
    attempt(|run| run.wait_for_copies(pending_groups).map(|()| 0))
}

extern "C" fn register(which: u64) -> u64 {
    with_run(|run| {
        let triple = match which / 3 {
            0 => run.positions[run.rank],
            1 => run.block.position,
            2 => run.launch.block,
            3 => run.launch.grid,
            _ if which == Register::State as u64 => return run.hidden.expose_provenance() as u64,
            _ => [run.rank as u32 % 32, run.launch.shared_bytes, 0],
        };
        triple[which as usize % 3].into()
    })
}

extern "C" fn enter(site: u64) -> u64 {
    /// What a function and its hooks may need beyond its local variables.
    const RESERVE: u64 = 256 << 10;
    let here = ptr::from_ref(&site).addr() as u64;
    attempt(|run| {
        let thread = &mut run.block.threads[run.rank];
        if here < thread.stack.start + RESERVE + run.program.local_bytes {
            return Err(run.stack_overflow(site as u32));
        }
        let Path { hash, caller } = thread.path;
        let is_users = !run.program.sites[site as usize].frames.is_empty();
        thread.path.hash = (hash.rotate_left(5) ^ (site as u32 + 1)).wrapping_mul(0x9e37_79b1);
        thread.path.caller = if is_users { site as u32 + 1 } else { caller };
        Ok(u64::from(hash) << 32 | u64::from(caller))
    })
}

extern "C" fn leave(outer: u64) -> u64 {
    let path = Path { hash: (outer >> 32) as u32, caller: outer as u32 };
    with_run(|run| run.block.threads[run.rank].path = path);
    0
}

extern "C" fn branch(choice: u64, site: u64) -> u64 {
    with_run(|run| run.log_branch(choice, site as u32));
    0
}

extern "C" fn sleep() -> u64 {
    let_others_run();
    0
}

extern "C" fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    // A thread that watches the clock gets further by waiting.
    with_run(|run| run.spin.advanced());
    START.elapsed().as_nanos() as u64
}

extern "C" fn exit() -> u64 {
    attempt(|run| Err(run.formatted_panic()))
}

extern "C" fn panic(site: u64, a: u64, b: u64, c: u64, d: u64) -> u64 {
    attempt(|run| Err(run.panicked_at(site as usize, [a, b, c, d])))
}

extern "C" fn unreachable(site: u64) -> u64 {
    attempt(|run| Err(run.reached_unreachable(site as u32)))
}

extern "C" fn malloc(size: u64) -> u64 {
    with_run(|run| run.heap.allocate(size, run.memory))
}

extern "C" fn free(address: u64, site: u64) -> u64 {
    attempt(|run| {
        if address != 0 && !run.heap.free(address, run.memory) {
            return Err(run.bad_free(site as u32));
        }
        run.views.close(address);
        Ok(0)
    })
}

/// The device crate formats its text itself, and prints it as one string. Any other format is
/// printed as it stands.
extern "C" fn print(format: *const c_char, arguments: *const *const c_char) -> u64 {
    // SAFETY: this is `vprintf`, whose format and strings end with a NUL.
    let text = unsafe {
        let format = CStr::from_ptr(format);
        if format == c"%s" { CStr::from_ptr(arguments.read()) } else { format }
    };
    if with_run(|run| run.effects == Effects::Kept) {
        print!("{}", text.to_string_lossy());
    }
    0
}
