//! The host's table of the programs.
//!
//! A typed wrapper and a CPU version of each instance would take longer to compile than the program
//! in it. So the host has only the instances for [`Chosen`], which looks its program up.

use warpsmith_device::prelude::*;

use crate::{CASES, Exchange, Frame, Own, Params, Phase, Program, Uniform};

type Finish = fn(&[u32], &Params, &[Global<u32>], &mut Frame, u32, Uniform, &Own, u32) -> u32;

/// A [`Program`] as values.
pub struct Case {
    /// What it was written from.
    pub recipe: &'static str,
    /// The name of its kernel in an image.
    pub instance: fn() -> &'static str,
    /// [`Program::STEPS`].
    pub steps: &'static [(Phase, Exchange)],
    /// [`Program::finish`].
    pub finish: Finish,
}

macro_rules! case {
    ($recipe:literal, $program:ident, $instance:literal) => {
        Case {
            recipe: $recipe,
            instance: || $instance,
            steps: $program::STEPS,
            finish: $program::finish,
        }
    };
}
pub(crate) use case;

/// The program that the parameters name.
pub struct Chosen;

impl Program for Chosen {
    fn start(x: &[u32], p: &Params, t: u32, h: u32) -> u32 {
        let steps = CASES[p.case as usize].steps.iter();
        steps.fold(h, |h, (phase, exchange)| exchange.apply(phase(x, p, t, h)))
    }

    fn finish(
        x: &[u32],
        p: &Params,
        a: &[Global<u32>],
        c: &mut Frame,
        t: u32,
        u: Uniform,
        q: &Own,
        h: u32,
    ) -> u32 {
        (CASES[p.case as usize].finish)(x, p, a, c, t, u, q, h)
    }
}
