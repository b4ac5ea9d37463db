//! The functions of `cuda_std`. The example `rust_cuda` covers its attributes.

use ordinary::compat::*;

use crate::support::*;

#[harness::test]
fn positions_and_counting_barriers(stream: &Stream) -> Result<()> {
    let found =
        output(stream, 72, |out| positions(out).launch(stream, Shape::new([2, 3], [3, 2, 2])))?;
    assert_eq!(found[0], [0, 0, 0, 0, 3, 1, 4, 0, 1]);
    assert_eq!(found[47], [47, 5, 3, 1, 3, 0, 4, 0, 1]);
    Ok(())
}

#[harness::test(except(Vulkan) = "`cuda_std` is made of CUDA's instructions")]
fn shuffles_tell_whether_they_were_in_range(stream: &Stream) -> Result<()> {
    for (by, width) in [(1, 32), (3, 8), (9, 8)] {
        let found = output(stream, 32, |out| shuffles(by, width, out).launch(stream, 32))?;
        for (lane, found) in (0_u32..).zip(found) {
            let run = lane / width * width..(lane / width + 1) * width;
            // An exclusive or may also reach into an earlier run.
            let sources = [
                Some(lane + by).filter(|from| run.contains(from)),
                lane.checked_sub(by).filter(|from| run.contains(from)),
                Some(run.start + by % width),
                Some(lane ^ by).filter(|&from| from < run.end),
            ];
            let result = |from: Option<u32>| {
                (u128::from(from.unwrap_or(lane)) << 100 | 7, from.is_some().into())
            };
            assert_eq!(found, sources.map(result), "lane {lane}, by {by} in {width}");
        }
    }
    Ok(())
}

#[harness::test(except(Vulkan) = "`cuda_std` is made of CUDA's instructions")]
fn each_half_of_a_warp_votes(stream: &Stream) -> Result<()> {
    let found = output(stream, 32, |out| votes(out).launch(stream, 32))?;
    assert_eq!(found[0], [0x1111, 1, 0, 0x5555, 0, 120, 10]);
    assert_eq!(found[31], [0x1111_0000, 0, 1, 0xaaaa_0000, 0xffff_0000, 376, 26]);
    Ok(())
}

#[harness::test(except(Vulkan) = "`cuda_std` is made of CUDA's instructions")]
fn atomics_at_each_level(stream: &Stream) -> Result<()> {
    let mut floats = stream.filled(3, 2.0_f64)?;
    let integers =
        output::<i32>(stream, 3, |integers| atomics(integers, &mut floats).launch(stream, 64))?;
    assert_eq!(integers, [-63, 64, 9]);
    assert_eq!(stream.download(&floats)?, [-62.0, -2.0, 2016.5]);
    Ok(())
}

#[harness::test(only(Cuda))]
fn libdevice(stream: &Stream) -> Result<()> {
    let mut found = value(stream, |out| maths(2.5, out).launch(stream, 1))?;
    let bessel = std::mem::take(&mut found[5]);
    assert!((bessel - 0.446_059).abs() < 1e-5, "{bessel}");
    let up = 2.5_f32.next_up();
    assert_eq!(found, [7.25, 1.0, 1.0, 1.0, 20.0, 0.0, 1.0, 0.625, 2.0, -3.0, up, 0x1102 as f32]);
    Ok(())
}

#[harness::test(only(Cuda))]
fn address_spaces(stream: &Stream) -> Result<()> {
    let global = stream.upload(&[3])?;
    let found =
        value(stream, |out| spaces(&global, out).launch(stream, alone().shared_bytes(1024)))?;
    assert_eq!(found, [1, 0, 1, 1, 1, 1024, 1]);
    Ok(())
}
