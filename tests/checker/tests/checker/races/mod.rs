//! The checker finds a race among any number of readers, and no race where there is none.

mod model;
mod programs;

use kernels::interpreter::*;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use self::programs::Program;

/// How many random programs run under each schedule.
const COUNT: &str = "CHECKER_PROGRAMS";

fn has_race(launched: Result<()>, stream: &Stream) -> bool {
    let Err(error) = launched.and_then(|()| stream.synchronize()) else { return false };
    let text = error.to_string();
    let are_races = text.matches("error[").count() == text.matches("error[race]").count();
    assert!(error.kind() == ErrorKind::Check && are_races, "{text}");
    true
}

#[harness::test(only(Check))]
fn any_one_reader_that_is_not_waited_for(stream: &Stream) -> Result<()> {
    for skipped in 0..=32 {
        for shape in [Shape::new(1, 33), Shape::new(33, 1), Shape::new(3, 11)] {
            let (mut word, mut flags) = (stream.zeros(1)?, stream.zeros(32)?);
            let launched =
                overwrite_after_flags(skipped, &mut word, &mut flags).launch(stream, shape);
            assert_eq!(has_race(launched, stream), skipped < 32, "skipping {skipped}");
        }
        let launched = overwrite_after_sync(skipped, &mut stream.zeros(33)?).launch(stream, 32);
        assert_eq!(has_race(launched, stream), skipped < 32, "skipping {skipped}");
    }
    Ok(())
}

/// The checker's verdict, and what each step has read.
fn run(stream: &Stream, program: &Program) -> Result<(bool, Vec<u32>)> {
    let (steps, starts) = program.flatten();
    let (seen, mut global) = (stream.zeros::<u32>(steps.len())?, stream.zeros(WORDS)?);
    let (steps, starts) = (stream.upload(&steps)?, stream.upload(&starts)?);
    // SAFETY: the buffers have the right sizes, and live until the launch has ended. As an address,
    // `seen` can be read after a failure.
    let call = unsafe { interpret(&steps, &starts, &mut global, seen.as_ptr().cast_mut()) };
    let verdict =
        has_race(call.launch(stream, Shape::new(program.blocks, program.threads)), stream);
    Ok((verdict, stream.download(&seen)?))
}

fn agree(stream: &Stream, first_seed: u64) -> Result<()> {
    let count = std::env::var(COUNT).map_or(200, |count| count.parse().expect("it is a number"));
    let mut racy = 0;
    for seed in first_seed..first_seed + count {
        let program = Program::random(seed);
        let (verdict, seen) = run(stream, &program)?;
        let race = model::first_race(&program, &seen);
        assert_eq!(verdict, race.is_some(), "seed {seed}: the model finds {race:?}");
        racy += u64::from(verdict);
    }
    println!("{racy} of {count} programs have a race");
    assert!((count / 4..count * 3 / 4).contains(&racy), "{racy} of {count} have a race");
    Ok(())
}

#[harness::test(only(Check))]
fn random_programs_agree_with_vector_clocks(stream: &Stream) -> Result<()> {
    agree(stream, 0)
}

#[harness::test(only(Check))]
fn random_programs_agree_under_another_schedule(stream: &Stream) -> Result<()> {
    let name = "races::random_programs_agree_under_another_schedule";
    if crate::passes_in_new_process(name, &[("WARPSMITH_CHECK_SEED", "3")]) {
        return Ok(());
    }
    agree(stream, 1 << 32)
}
