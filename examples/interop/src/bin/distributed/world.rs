//! The ranks that `mpirun` started.

use anyhow::{Context, Result};
use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::traits::*;

pub struct World(Universe);

impl World {
    pub fn start() -> Result<Self> {
        mpi::initialize().map(Self).context("MPI is already started")
    }

    pub fn rank(&self) -> usize {
        self.0.world().rank() as usize
    }

    pub fn ranks(&self) -> usize {
        self.0.world().size() as usize
    }

    pub fn rank_on_this_machine(&self) -> usize {
        self.0.world().split_shared(0).rank() as usize
    }

    /// Gives every rank the bytes of rank 0.
    pub fn broadcast(&self, bytes: &mut [u8]) {
        self.0.world().process_at_rank(0).broadcast_into(bytes);
    }

    pub fn sum(&self, own: &[u32]) -> Vec<u32> {
        let mut all = vec![0; own.len()];
        self.0.world().all_reduce_into(own, &mut all[..], SystemOperation::sum());
        all
    }
}
