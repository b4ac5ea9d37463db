use rand_distr::{Distribution, Gamma, LogNormal, Normal, Poisson};
use rand_pcg::Pcg32;

/// The stream that the crate's own tests use.
const STREAM: u64 = 11_634_580_027_462_260_723;

fn samples(distribution: impl Distribution<f64>, seed: u64) -> [f64; 4] {
    let mut rng = Pcg32::new(seed, STREAM);
    [(); 4].map(|()| distribution.sample(&mut rng))
}

/// From a seed: the first samples of four distributions.
pub fn compute(mut input: &[u8]) -> [f64; 16] {
    let seed = u64::from_le_bytes(crate::take(&mut input));
    let all = [
        samples(Normal::new(2.0, 0.5).unwrap(), seed),
        samples(LogNormal::new(2.0, 0.5).unwrap(), seed),
        samples(Gamma::new(0.8, 5.0).unwrap(), seed),
        samples(Poisson::new(27.0).unwrap(), seed),
    ];
    all.as_flattened().try_into().unwrap()
}

kernel_of!(compute -> [f64; 16]);
