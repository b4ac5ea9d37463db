use warpsmith_device::prelude::*;

const BLOCK: usize = 256;

/// Sums `values` into one partial sum for each block.
#[kernel(block = BLOCK)]
pub fn reduction(values: &[f32], sums: Disjoint<f32, PerBlock>) {
    let mut sum = 0.0;
    for chunk in thread::indices(values.len().div_ceil(4)) {
        let [a, b, c, d] = values.load_or(4 * chunk, 0.0);
        sum += (a + b) + (c + d);
    }
    let sum = block::sum(sum);
    for (_, out) in sums {
        *out = sum;
    }
}

/// The running sums within each run of 1024 values.
#[kernel(block = BLOCK)]
pub fn scan(values: &[u32], mut sums: Disjoint<u32, Chunks<4>>) {
    let mut own: [u32; 4] = values.load_or(4 * thread::index(), 0);
    for i in 1..4 {
        own[i] += own[i - 1];
    }
    let (before, _) = block::exclusive_scan(own[3], 0, |a, b| a + b);
    if let Some((_, sums)) = sums.mine() {
        sums.store_clipped(0, own.map(|sum| before + sum));
    }
}

/// Counts the bytes of `words`.
#[kernel(block = BLOCK)]
pub fn histogram(words: &[u32], counts: &[Atomic<u32>]) {
    let bins = shared![u32; BLOCK];
    let own = &bins[thread::rank()];
    own.set(0);
    block::sync();
    for i in thread::indices(words.len()) {
        for byte in words[i].to_le_bytes() {
            bins[usize::from(byte)].atomic().fetch_add(1, Ordering::Relaxed);
        }
    }
    block::sync();
    counts[thread::rank()].fetch_add(own.get(), Ordering::Relaxed);
}

/// A position and a mass, or an acceleration.
#[derive(Clone, Copy, Default, Plain)]
#[repr(C, align(16))]
pub struct Body(pub [f32; 4]);

/// The acceleration of each body towards all the others.
#[kernel(block = BLOCK)]
pub fn nbody(bodies: &[Body], mut accelerations: Disjoint<Body>) {
    let tile = shared![Body; BLOCK];
    let Body([x, y, z, _]) = bodies.get(thread::index()).copied().unwrap_or_default();
    let mut sum = [0.0; 4];
    for others in bodies.chunks(BLOCK) {
        tile[thread::rank()].set(others.get(thread::rank()).copied().unwrap_or_default());
        block::sync();
        for other in tile {
            hint::unroll::<16>();
            let Body([other_x, other_y, other_z, mass]) = other.get();
            let [dx, dy, dz] = [other_x - x, other_y - y, other_z - z];
            let inverse = math::rsqrt(dx * dx + dy * dy + dz * dz + 1e-2);
            let pull = mass * inverse * inverse * inverse;
            sum = [sum[0] + dx * pull, sum[1] + dy * pull, sum[2] + dz * pull, 0.0];
        }
        block::sync();
    }
    if let Some((_, acceleration)) = accelerations.mine() {
        *acceleration = Body(sum);
    }
}
