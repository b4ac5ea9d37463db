//! Generic kernels, and closures as parameters.

use generic::{clamp_to, double, map};
use kernels::generics::*;

use crate::support::*;

#[harness::test]
fn an_operator_with_state_and_one_without(stream: &Stream) -> Result<()> {
    let affine = Affine { factor: 3, offset: 4 };
    let mapped = updated(stream, &[1, 2, 3], |x| apply::<Affine>(affine, x).launch(stream, 3))?;
    assert_eq!(mapped, [7, 10, 13]);
    let doubled = updated(stream, &[1, 2, 3], |x| apply(Doubling, x).launch(stream, 3))?;
    assert_eq!(doubled, [2, 4, 6]);
    Ok(())
}

#[harness::test]
fn const_arguments_make_separate_kernels(stream: &Stream) -> Result<()> {
    assert_eq!(updated(stream, &[10], |x| add::<3>(x).launch(stream, 1))?, [13]);
    assert_eq!(updated(stream, &[10], |x| add::<5>(x).launch(stream, 1))?, [15]);
    Ok(())
}

#[harness::test]
fn a_librarys_kernel_on_our_own_type(stream: &Stream) -> Result<()> {
    assert_eq!(updated(stream, &[1_u32, 2], |x| double(x).launch(stream, 2))?, [2, 4]);
    assert_eq!(updated(stream, &[Metres(1.5)], |x| double(x).launch(stream, 1))?, [Metres(3.0)]);
    Ok(())
}

#[harness::test]
fn closures(stream: &Stream) -> Result<()> {
    let clamped = updated(stream, &[-9, 1, 9], |x| map(clamp_to(-2, 3), x).launch(stream, 3))?;
    assert_eq!(clamped, [-2, 1, 3]);
    let shifted =
        updated(stream, &[Metres(1.0)], |x| map(shift(Metres(0.5)), x).launch(stream, 1))?;
    assert_eq!(shifted, [Metres(1.5)]);
    assert_eq!(updated(stream, &[1, 2, 3], |x| keep(is_even(), x).launch(stream, 3))?, [0, 2, 0]);
    Ok(())
}

#[harness::test(only(Cuda, Vulkan))]
fn an_instance_that_no_crate_names(stream: &Stream) {
    let error = updated(stream, &[1], |x| add::<4>(x).launch(stream, 1)).unwrap_err();
    assert_contains(&error.to_string(), &["add<4>", "instantiate!"]);
}
