use crc::{CRC_32_ISO_HDLC, CRC_64_XZ, CRC_82_DARC, Crc, Table};

use crate::joined;

static CRC_32: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);
static CRC_64: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);
static CRC_82: Crc<u128> = Crc::<u128>::new(&CRC_82_DARC);

pub fn compute(input: &[u8]) -> [u8; 28] {
    joined(&[
        &CRC_32.checksum(input).to_be_bytes(),
        &CRC_64.checksum(input).to_be_bytes(),
        &CRC_82.checksum(input).to_be_bytes(),
    ])
}

kernel_of!(compute -> [u8; 28]);
