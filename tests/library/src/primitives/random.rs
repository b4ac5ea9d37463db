use warpsmith::library::{Philox, RandomFloat};

use super::*;

#[harness::test]
fn philox_gives_its_published_values(stream: &Stream) -> Result<()> {
    let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    let pi = [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344];
    for (counter, key, expected) in [
        ([0; 4], [0; 2], [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
        ([u32::MAX; 4], [u32::MAX; 2], [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
        (pi, [0xa409_3822, 0x299f_31d0], [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]),
    ] {
        let mut generator = Philox::new(join(key[0], key[1]))
            .subsequence(join(counter[2], counter[3]))
            .skip(join(counter[0], counter[1]));
        let mut words = stream.zeros(4)?;
        stream.random_words(&mut generator, &mut words)?;
        assert_eq!(stream.download(&words)?, expected);
    }
    Ok(())
}

/// The next `len` numbers that the host's generator gives by `next`.
fn on_host<T, const N: usize>(
    from: &mut Philox,
    len: usize,
    next: fn(&mut Philox) -> [T; N],
) -> Vec<T> {
    std::iter::repeat_with(|| next(from)).take(len.div_ceil(N)).flatten().take(len).collect()
}

#[harness::test]
fn devices_and_the_host_give_one_stream(stream: &Stream) -> Result<()> {
    // The position passes 2^32 on the way.
    let mut on_device = Philox::new(5).subsequence(3).skip(u64::from(u32::MAX) - 40);
    let mut twin = on_device;
    for len in [0, 1, 2, 3, 4, 5, 1000, 1001] {
        let mut words = Framed::blank(stream, len)?;
        stream.random_words(&mut on_device, words.items_mut())?;
        words.assert_holds(stream, &on_host(&mut twin, len, Philox::next_block));
        let mut singles = Framed::blank(stream, len)?;
        stream.random_uniform(&mut on_device, singles.items_mut())?;
        singles.assert_holds(stream, &on_host(&mut twin, len, Philox::next_uniform_f32));
        let mut doubles = Framed::blank(stream, len)?;
        stream.random_uniform(&mut on_device, doubles.items_mut())?;
        doubles.assert_holds(stream, &on_host(&mut twin, len, Philox::next_uniform_f64));
        assert_eq!(on_device, twin);
    }
    Ok(())
}

/// Asserts that the share of `numbers` below each point is within five deviations of its chance.
#[track_caller]
fn assert_distribution<T: Copy + Into<f64>>(numbers: &[T], chances: &[(f64, f64)]) {
    let len = numbers.len() as f64;
    for &(point, chance) in chances {
        let share = numbers.iter().filter(|&&x| x.into() < point).count() as f64 / len;
        let tolerance = 5.0 * (chance * (1.0 - chance) / len).sqrt();
        assert!((share - chance).abs() <= tolerance, "{share} are below {point}, not {chance}");
    }
}

fn check_distributions<T: RandomFloat + AnyBits + Into<f64>, const N: usize>(
    stream: &Stream,
    next_normal: fn(&mut Philox) -> [T; N],
) -> Result<()> {
    let mut numbers = stream.zeros::<T>(20_000)?;
    stream.random_uniform(&mut Philox::new(1), &mut numbers)?;
    assert_distribution(&stream.download(&numbers)?, &[0.0, 0.1, 0.5, 0.99, 1.0].map(|x| (x, x)));

    stream.random_normal(&mut Philox::new(2), &mut numbers)?;
    let normal = stream.download(&numbers)?;
    assert_distribution(&normal, &[(-2.0, 0.02275), (0.0, 0.5), (1.0, 0.84134), (3.0, 0.99865)]);
    for (found, wanted) in normal.iter().zip(on_host(&mut Philox::new(2), 20_000, next_normal)) {
        let (found, wanted): (f64, f64) = ((*found).into(), wanted.into());
        assert!((found - wanted).abs() < 1e-3, "{found} for {wanted}");
    }
    Ok(())
}

#[harness::test]
fn floats_have_their_distributions(stream: &Stream) -> Result<()> {
    check_distributions(stream, Philox::next_normal_f32)?;
    check_distributions(stream, Philox::next_normal_f64)
}
