//! The Philox generator, and kernels that fill buffers from it.

use warpsmith_device::prelude::*;

/// The counter-based generator Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
///
/// Its output is a series of blocks of four words, each a function of the seed, the subsequence
/// and its position alone. So the words are the same on the host and on every device, and any
/// thread can compute any of them.
///
/// ```
/// use warpsmith_kernels::Philox;
///
/// let mut generator = Philox::new(0);
/// assert_eq!(generator.next_block(), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Plain)]
pub struct Philox {
    seed: u64,
    subsequence: u64,
    position: u64,
}

impl Philox {
    /// The start of subsequence 0 for this seed, which is the key.
    #[inline(always)]
    pub const fn new(seed: u64) -> Self {
        Self { seed, subsequence: 0, position: 0 }
    }

    /// The same position in another of the seed's independent series, such as one for each thread.
    /// This is the high half of the counter.
    #[inline(always)]
    #[must_use]
    pub const fn subsequence(self, subsequence: u64) -> Self {
        Self { subsequence, ..self }
    }

    /// The generator as it is `blocks` blocks later. The position is the low half of the counter,
    /// and wraps around.
    #[inline(always)]
    #[must_use]
    pub const fn skip(self, blocks: u64) -> Self {
        Self { position: self.position.wrapping_add(blocks), ..self }
    }

    /// The next four words.
    #[inline(always)]
    pub fn next_block(&mut self) -> [u32; 4] {
        let halves = |word: u64| [word as u32, (word >> 32) as u32];
        let ([mut a, mut b], [mut c, mut d]) = (halves(self.position), halves(self.subsequence));
        let mut key = halves(self.seed);
        for _ in 0..10 {
            hint::unroll_fully();
            let [a_low, a_high] = halves(u64::from(a) * 0xd251_1f53);
            let [c_low, c_high] = halves(u64::from(c) * 0xcd9e_8d57);
            [a, b, c, d] = [c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low];
            key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
        }
        *self = self.skip(1);
        [a, b, c, d]
    }

    /// Four numbers in `0.0..1.0`, from the high 24 bits of each word of the next block.
    #[inline(always)]
    pub fn next_uniform_f32(&mut self) -> [f32; 4] {
        self.next_block().map(|word| (word >> 8) as f32 / (1 << 24) as f32)
    }

    /// Two numbers in `0.0..1.0`, from the high 53 bits of each half of the next block.
    #[inline(always)]
    pub fn next_uniform_f64(&mut self) -> [f64; 2] {
        let [a, b, c, d] = self.next_block().map(u64::from);
        [b << 32 | a, d << 32 | c].map(|word| (word >> 11) as f64 / (1u64 << 53) as f64)
    }

    /// Four standard normal numbers from the next block, by the Box-Muller transform.
    #[inline(always)]
    pub fn next_normal_f32(&mut self) -> [f32; 4] {
        let pair = |radius: u32, angle: u32| {
            // All 32 bits count where the number is small, which is where the tails come from.
            let radius = (-2.0 * ((radius as f32 + 0.5) / (1u64 << 32) as f32).ln()).sqrt();
            let angle = angle.cast_signed() as f32 * (core::f32::consts::PI / (1u32 << 31) as f32);
            [radius * math::fast::cos(angle), radius * math::fast::sin(angle)]
        };
        let [a, b, c, d] = self.next_block();
        let ([a, b], [c, d]) = (pair(a, b), pair(c, d));
        [a, b, c, d]
    }

    /// Two standard normal numbers from the next block, by the Box-Muller transform.
    #[inline(always)]
    pub fn next_normal_f64(&mut self) -> [f64; 2] {
        let [radius, angle] = self.next_uniform_f64();
        let radius = (-2.0 * (1.0 - radius).ln()).sqrt();
        let (sin, cos) = (angle * core::f64::consts::TAU).sin_cos();
        [radius * cos, radius * sin]
    }
}

/// A way to make `N` elements of a block of words.
pub trait Distribution<T, const N: usize> {
    /// The elements from the generator's next block.
    fn next(generator: &mut Philox) -> [T; N];
}

/// The words themselves.
pub enum Words {}
/// Numbers in `0.0..1.0`.
pub enum Uniform {}
/// Standard normal numbers.
pub enum Normal {}

macro_rules! distributions {
    ($($name:ident: [$element:ty; $n:literal] = $next:ident;)*) => {$(
        impl Distribution<$element, $n> for $name {
            #[inline(always)]
            fn next(generator: &mut Philox) -> [$element; $n] {
                generator.$next()
            }
        }
    )*};
}

distributions! {
    Words: [u32; 4] = next_block;
    Uniform: [f32; 4] = next_uniform_f32;
    Uniform: [f64; 2] = next_uniform_f64;
    Normal: [f32; 4] = next_normal_f32;
    Normal: [f64; 2] = next_normal_f64;
}

/// Fills `output` from the generator's blocks, one to a thread.
#[kernel]
pub fn random<T: Plain, D: Distribution<T, N>, const N: usize>(
    generator: Philox,
    output: Disjoint<T, Chunks<N>>,
) {
    for (start, output) in output {
        output.store_clipped(0, D::next(&mut generator.skip((start / N) as u64)));
    }
}
