//! A world of one rank, for a build without the feature `mpi`.

use std::env;

use anyhow::{Result, ensure};

pub struct World;

impl World {
    pub fn start() -> Result<Self> {
        let launched =
            ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"].iter().any(|v| env::var_os(v).is_some());
        ensure!(!launched, "this build cannot talk to other ranks; build it with `--features mpi`");
        Ok(Self)
    }

    pub fn rank(&self) -> usize {
        0
    }

    pub fn ranks(&self) -> usize {
        1
    }

    pub fn rank_on_this_machine(&self) -> usize {
        0
    }

    pub fn broadcast(&self, _: &mut [u8]) {}

    pub fn sum(&self, own: &[u32]) -> Vec<u32> {
        own.to_vec()
    }
}
