//! Random numbers and linear algebra.

use crate::support::*;

/// What Blackman and Vigna's `xoshiro256plusplus.c` gives from the state 1, 2, 3, 4; and `rand`'s
/// stable values for a seed of 0, which also stands in for a state of zeros.
#[cfg(feature = "rand_xoshiro")]
#[harness::test]
fn rand_xoshiro(stream: &Stream) -> Result<()> {
    let from_zero = vec![5987356902031041503, 7051070477665621255, 6633766593972829180];
    let known = [
        (
            [1, 2, 3, 4].map(u64::to_le_bytes).concat(),
            vec![41943041, 58720359, 3588806011781223, 3591011842654386, 9228616714210784205],
        ),
        (vec![0; 8], from_zero.clone()),
        (vec![0; 32], from_zero),
    ];
    check!(stream, rand_xoshiro, known, |rng| bytes(rng, 31..=32))
}

/// The values that the crate promises to keep, for `Normal` and `LogNormal`.
#[cfg(feature = "rand_distr")]
#[harness::test]
fn rand_distr(stream: &Stream) -> Result<()> {
    let samples = [
        [1.940779055860114, 2.3906889818886174, 2.0328199698479, 1.4033550497906813],
        [6.964174338639032, 10.921015733601452, 7.6355881556915906, 4.068828213584092],
    ];
    let known = [(213_u64.to_le_bytes().into(), samples.concat())];
    check!(stream, rand_distr, known, |rng| bytes(rng, 8..=8))
}

/// Wilson's matrix, whose inverse is of integers since its determinant is 1 (Morris, 1946).
#[cfg(feature = "nalgebra")]
#[harness::test]
fn nalgebra(stream: &Stream) -> Result<()> {
    let matrix = [[5, 7, 6, 5], [7, 10, 8, 7], [6, 8, 10, 9], [5, 7, 9, 10]];
    let inverse = [[68, -41, -17, 10], [-41, 25, 10, -6], [-17, 10, 5, -3], [10, -6, -3, 2]];
    let answer = inverse.concat().into_iter().chain([1]).map(f64::from).collect();
    check!(stream, nalgebra, [(matrix.concat(), answer)], |rng| bytes(rng, 16..=16))
}
