/// The Burrows-Wheeler transform of up to 256 bytes: the last bytes of their rotations, once those
/// are sorted by their first seven.
pub fn compute(input: &[u8]) -> [u8; 256] {
    let (len, mut rotations) = (input.len(), [0_u64; 256]);
    for (start, rotation) in rotations[..len].iter_mut().enumerate() {
        let bytes = input.iter().cycle().skip(start);
        let first = bytes.take(7).fold(0, |all, &byte| all << 8 | u64::from(byte));
        *rotation = first << 8 | u64::from(input[start.checked_sub(1).unwrap_or(len - 1)]);
    }
    rotations[..len].sort_unstable();
    rotations.map(|rotation| rotation as u8)
}

kernel_of!(compute -> [u8; 256]);
