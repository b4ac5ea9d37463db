//! The kernels of `nbody`.

use warpsmith_device::prelude::*;

const BLOCK: usize = 128;
/// Added to each squared distance, so that a close pass does not fling bodies away.
const SOFTENING: f32 = 0.01;

/// A point mass. Its alignment lets the GPU load it in one access.
#[repr(align(16))]
#[derive(Clone, Copy, Default, Plain)]
pub struct Body {
    /// Where it is.
    pub position: [f32; 3],
    /// How hard it pulls.
    pub mass: f32,
}

impl Body {
    /// Adds the pull of `other` on this body to `acceleration`.
    pub fn pulled_by(self, other: Self, acceleration: [f32; 3]) -> [f32; 3] {
        let ([x, y, z], [to_x, to_y, to_z]) = (self.position, other.position);
        let (dx, dy, dz) = (to_x - x, to_y - y, to_z - z);
        let inverse = math::rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
        let pull = other.mass * inverse * inverse * inverse;
        [acceleration[0] + dx * pull, acceleration[1] + dy * pull, acceleration[2] + dz * pull]
    }
}

/// Changes each velocity by the pull of all bodies over the time `step`.
#[kernel(block = BLOCK)]
pub fn accelerate(bodies: &[Body], step: f32, velocities: Disjoint<[f32; 3], BlockChunks<BLOCK>>) {
    let tile = shared![Body; BLOCK];
    let rank = thread::rank();
    for (start, velocities) in velocities {
        // Past the end there are bodies of no mass, so that every thread takes part.
        let own = bodies.get(start + rank).copied().unwrap_or_default();
        let mut acceleration = [0.0; 3];
        for others in bodies.chunks(BLOCK) {
            tile[rank].set(others.get(rank).copied().unwrap_or_default());
            block::sync();
            for other in tile {
                hint::unroll::<8>();
                acceleration = own.pulled_by(other.get(), acceleration);
            }
            block::sync();
        }
        for (_, velocity) in velocities {
            *velocity = core::array::from_fn(|axis| velocity[axis] + step * acceleration[axis]);
        }
    }
}

/// Moves each body at its velocity for the time `step`.
#[kernel]
pub fn advance(velocities: &[[f32; 3]], step: f32, bodies: Disjoint<Body>) {
    for (i, body) in bodies {
        for (position, velocity) in body.position.iter_mut().zip(velocities[i]) {
            *position += step * velocity;
        }
    }
}

/// Adds a spot of light for each body to a square picture that shows `reach` from the origin.
#[kernel]
pub fn draw(bodies: &[Body], reach: f32, side: usize, light: &[Atomic<f32>]) {
    for i in thread::indices(bodies.len()) {
        let [x, y, _] = bodies[i].position.map(|axis| (0.5 + 0.5 * axis / reach) * side as f32);
        let near = |centre: f32| (centre - 3.0) as usize..side.min((centre + 4.0) as usize);
        for row in near(y) {
            for col in near(x) {
                let (dx, dy) = (col as f32 - x, row as f32 - y);
                light[row * side + col]
                    .fetch_add((-0.6 * (dx * dx + dy * dy)).exp(), Ordering::Relaxed);
            }
        }
    }
}
