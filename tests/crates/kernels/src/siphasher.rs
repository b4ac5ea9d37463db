use siphasher::sip::SipHasher24;

/// From a key and a message.
pub fn compute(mut input: &[u8]) -> [u8; 8] {
    SipHasher24::new_with_key(&crate::take(&mut input)).hash(input).to_be_bytes()
}

kernel_of!(compute -> [u8; 8]);
