use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// From a whole state or a seed of 8 bytes: the first numbers. Each way of seeding may call the other.
pub fn compute(mut input: &[u8]) -> [u64; 6] {
    let mut rng = match input.try_into() {
        Ok(state) => Xoshiro256PlusPlus::from_seed(state),
        Err(_) => Xoshiro256PlusPlus::seed_from_u64(u64::from_le_bytes(crate::take(&mut input))),
    };
    [(); 6].map(|()| rng.next_u64())
}

kernel_of!(compute -> [u64; 6]);
