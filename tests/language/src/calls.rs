//! `dyn`, function pointers and destructors.

use ordinary::calls::*;

use crate::support::*;

#[harness::test]
fn indirect_calls(stream: &Stream) -> Result<()> {
    let found = output(stream, 3, |out| dynamic(50, out).launch(stream, 3))?;
    assert_eq!(found, [[2, 51, 50], [100, 7, 50], [2, 50_u32.reverse_bits(), 52]]);
    Ok(())
}

#[harness::test(faults, only(Cuda, Vulkan))]
fn calling_a_pointer_from_another_kernel_is_a_panic(stream: &Stream) -> Result<()> {
    assert_eq!(value(stream, |out| call_chosen(49, out).launch(stream, 1))?, 7);
    choose_function(1).launch(stream, alone())?;
    let foreign = value(stream, |out| call_chosen(49, out).launch(stream, 1));
    assert_contains(&panic_of(stream, foreign).message, &["came from another kernel"]);
    Ok(())
}

#[harness::test]
fn a_barrier_in_a_function_that_is_not_inlined(stream: &Stream) -> Result<()> {
    let found = output(stream, 45, |out| barrier_in_a_call(out).launch(stream, Shape::new(1, 45)))?;
    assert_eq!(found, [45 + 990; 45]);
    Ok(())
}

#[harness::test]
fn an_atomic_may_be_a_local_variable(stream: &Stream) -> Result<()> {
    let mut global = stream.upload(&[100_u32])?;
    let found = output(stream, 2, |out| atomic_on_the_stack(&mut global, out).launch(stream, 2))?;
    assert_eq!(found, [203, 23]);
    Ok(())
}

#[harness::test]
fn destructors_run_in_order(stream: &Stream) -> Result<()> {
    assert_eq!(value(stream, |out| drop_order(false, out).launch(stream, 1))?, 21);
    assert_eq!(value(stream, |out| drop_order(true, out).launch(stream, 1))?, 12);
    Ok(())
}
