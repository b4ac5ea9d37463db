use warpsmith_device::prelude::*;

/// Repeats a statement 3 times for each `@`.
macro_rules! repeat {
    (@@ $statement:expr) => {
        repeat!(@ repeat!(@ $statement))
    };
    (@ $statement:expr) => {{
        $statement;
        $statement;
        $statement;
    }};
}

/// Defines a kernel with a chain of tests, each of which can go to one of three places.
macro_rules! chain {
    ($kernel:ident, $scan:ident, $($times:tt)+) => {
        pub fn $scan(values: &[u8], mut at: usize) -> u32 {
            let mut sum = 0_u32;
            'turns: for turn in 1..values[0] {
                'chain: {
                    repeat!($($times)+ {
                        repeat!(@@ {
                            at += 1;
                            match values[at % 1024] {
                                0 => break 'turns,
                                1 | 2 => continue 'turns,
                                3 | 4 => break 'chain,
                                value => sum = sum.wrapping_mul(3) ^ u32::from(value),
                            }
                        })
                    });
                    sum = !sum;
                }
                sum = sum.rotate_left(turn.into());
            }
            sum
        }

        #[kernel]
        pub fn $kernel(values: &[u8], out: Disjoint<u32>) {
            for (i, out) in out {
                *out = $scan(values, i);
            }
        }
    };
}

chain!(chain_of_27, scan_27, @);
chain!(chain_of_81, scan_81, @@);

/// Defines functions that each may call the next from three places.
macro_rules! levels {
    ($last:ident) => {
        #[inline(never)]
        fn $last<const SYNC: bool>(state: &mut [u8; 7]) {
            if SYNC {
                block::sync();
            }
            state[usize::from(state[0]) % 7] ^= 0x5a;
        }
    };
    ($name:ident $next:ident $($rest:ident)*) => {
        #[inline(never)]
        pub fn $name<const SYNC: bool>(state: &mut [u8; 7]) {
            let mut own = *state;
            let mut at = 0;
            repeat!(@ {
                at += 1;
                if state[at] % 4 == 3 {
                    $next::<SYNC>(&mut own);
                    state[at + 3] = state[at + 3].wrapping_mul(5).wrapping_add(own[at]);
                }
                own.swap(0, at + usize::from(state[0] & 3));
            });
            *state = core::array::from_fn(|at| state[at].rotate_left(1) ^ own[6 - at]);
        }
        levels!($next $($rest)*);
    };
}

levels!(descend b c d e f g h i j k);

/// With each call inlined, this would have millions of instructions.
#[kernel]
pub fn call_tree(states: Disjoint<[u8; 7]>) {
    for (_, state) in states {
        descend::<false>(state);
    }
}

/// A function with a barrier is always inlined on Vulkan.
#[kernel]
pub fn call_tree_with_barriers(states: Disjoint<[u8; 7]>) {
    for (_, state) in states {
        descend::<true>(state);
    }
}
