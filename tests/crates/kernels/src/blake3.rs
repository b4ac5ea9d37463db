/// An input of more than 1,024 bytes is hashed as a tree, by recursion.
pub fn compute(input: &[u8]) -> [u8; 32] {
    blake3::hash(input).into()
}

kernel_of!(compute -> [u8; 32]);
