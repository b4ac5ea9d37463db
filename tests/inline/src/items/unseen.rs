//! Items without which the GPU's copy would still compile, and give another answer.

use std::cmp::Ordering::*;
use std::num::FpCategory::*;
use std::ops::Deref;

use vectors::EulerRot::*;
use warpsmith::Result;
use warpsmith::prelude::*;

use self::defaults::*;
use crate::closures::applied;

mod defaults {
    #![allow(dead_code)]
    pub const GAIN: u32 = 1;
    pub const BIAS: u32 = 0;
    pub const STOP: u32 = 7;
}

mod codes {
    pub const ADD: u32 = 1;
    pub const SUB: u32 = 2;
}

mod table {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}

macro_rules! tune {
    ($name:ident) => {
        const $name: u32 = 9;
    };
}
tune!(GAIN);

/// Each method of its own hides one of `u32`.
#[derive(Clone, Copy)]
struct Word(u32);
type Alias = Word;

impl Deref for Word {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.0
    }
}

impl Alias {
    fn leading_zeros(self) -> u32 {
        1
    }
}

const _: () = {
    impl Word {
        fn count_ones(self) -> u32 {
            20
        }
    }
};

macro_rules! methods {
    ($ty:ty) => {
        impl $ty {
            fn swap_bytes(self) -> u32 {
                300
            }
        }
    };
}
methods!(Word);

/// Its `Drop` is written through two aliases.
struct Guard<'a>(&'a mut u32);
type Near<'a> = Guard<'a>;
type Far<'a> = Near<'a>;

impl Drop for Far<'_> {
    fn drop(&mut self) {
        *self.0 += 4000;
    }
}

trait Weight {
    fn weight(self) -> u32;
}

impl Weight for u8 {
    fn weight(self) -> u32 {
        50_000
    }
}

/// It is no obstacle, since no kernel reaches it.
impl Weight for i32 {
    fn weight(self) -> u32 {
        std::process::id()
    }
}

fn methods(mut x: u32) -> u32 {
    let word = Word(x);
    _ = Guard(&mut x);
    let own = word.leading_zeros() + word.count_ones() + word.swap_bytes() + word.count_zeros();
    own + x + 7u8.weight()
}

fn patterns(x: u32) -> u32 {
    let turn = if x == 2 { vectors::EulerRot::XYZ } else { vectors::EulerRot::ZYX };
    let tests = [
        matches!(x.cmp(&2), Less),
        matches!((x as f32).classify(), Zero),
        matches!(turn, XYZ),
        matches!(x, STOP),
        imported(x),
    ];
    tests.iter().fold(0, |all, &test| 2 * all + u32::from(test))
}

fn imported(x: u32) -> bool {
    use codes::{SUB as MINUS, *};
    matches!(x, ADD | MINUS)
}

fn conditions(mut x: u32) -> u32 {
    #[cfg(any(unix, windows))]
    {
        x += 1;
    }
    #[cfg(not(target_os = "cuda"))]
    let _host = std::time::Instant::now();
    let chosen = cfg_select! {
        any(unix, windows) => 10,
        _ => 20,
    };
    x + chosen + 100 * u32::from(cfg!(debug_assertions))
}

#[harness::test]
fn the_gpu_means_by_each_name_what_the_host_does(stream: &Stream) -> Result<()> {
    tune!(BIAS);
    for x in [0, 1, 2, 7] {
        assert_eq!(applied(stream, x, gpu!(|x: u32| x * GAIN + BIAS))?, x * 9 + 9);
        let all = gpu!(|[x, ..]: [u32; 4]| [
            methods(x),
            patterns(x),
            conditions(x),
            table::SQUARES[x as usize]
        ]);
        assert_eq!(applied(stream, [x; 4], all)?, [methods(x), patterns(x), conditions(x), x * x]);
    }
    Ok(())
}
