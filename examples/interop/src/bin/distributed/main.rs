//! Counts primes with each rank taking a share, and all-reduces the counts: through NCCL on GPUs,
//! and through MPI itself on other devices.
//!
//! ```sh
//! cargo build -p interop-examples --features mpi --bin distributed
//! mpirun -n 2 target/debug/distributed
//! ```

#[cfg_attr(not(feature = "mpi"), path = "alone.rs")]
mod world;

use anyhow::{Result, ensure};
use warpsmith::DeviceKind;
use warpsmith::interop::nccl::{Communicator, Id, Reduction};
use warpsmith::prelude::*;
use world::World;

const BINS: usize = 1000;
const WIDTH: u32 = 100;
/// The primes below 100,000.
const PRIMES: u32 = 9592;

fn main() -> Result<()> {
    let world = World::start()?;
    let (rank, ranks) = (world.rank(), world.ranks());
    // NCCL wants a GPU for each rank.
    let device = match Device::best()? {
        gpu if gpu.kind() == DeviceKind::Cuda && ranks > 1 => {
            Device::open(&format!("cuda:{}", world.rank_on_this_machine()))?
        }
        device => device,
    };
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;

    let mut counts = stream.zeros(BINS)?;
    kernels::count_primes(WIDTH, rank as u32, ranks as u32, &mut counts).launch(&stream, BINS)?;
    let own = stream.download(&counts)?;

    let (all, way) = if device.kind() == DeviceKind::Cuda {
        let mut id = if rank == 0 { Id::new()? } else { Id([0; 128]) };
        world.broadcast(&mut id.0);
        // SAFETY: the id is rank 0's, and every rank runs this same code.
        let mut group = unsafe { Communicator::join(&stream, id, rank, ranks) }?;
        group.all_reduce(&mut counts, Reduction::Sum)?;
        (stream.download(&counts)?, "NCCL")
    } else {
        (world.sum(&own), "the host")
    };

    let [own, all] = [own, all].map(|counts| counts.iter().sum::<u32>());
    println!(
        "rank {rank} of {ranks} on {} found {own}; through {way}, {all} in all",
        device.name()
    );
    ensure!(all == PRIMES, "there are {PRIMES} primes in that range");
    Ok(())
}
