use warpsmith::prelude::*;

// The checker refuses a kernel whose PTX it cannot follow.
#[harness::test(only(Cuda, Vulkan, Cpu))]
fn the_instruction_and_its_fallback_sum_a_warp(stream: &Stream) -> warpsmith::Result<()> {
    let mut sums = stream.zeros(32)?;
    kernels::inline_ptx::sum_ranks(&mut sums).launch(stream, 32)?;
    let lanes = stream.device().properties().warp_size;
    let of_warp = |rank: u32| (0..32).filter(|other| other / lanes == rank / lanes).sum::<u32>();
    assert_eq!(stream.download(&sums)?, Vec::from_iter((0..32).map(of_warp)));
    Ok(())
}
