use std::mem::MaybeUninit;

use warpsmith_image::abi::ParamInfo;

/// A call's raw values, each moved to an address of its own alignment.
pub(crate) struct Arguments {
    _storage: Vec<MaybeUninit<u8>>,
    pointers: Vec<*const u8>,
}

impl Arguments {
    pub(crate) fn new(params: &[ParamInfo], mut packed: &[u8]) -> Self {
        let room = params.iter().map(|param| (param.size + param.align) as usize).sum();
        let mut storage = vec![MaybeUninit::<u8>::uninit(); room];
        let mut next = storage.as_mut_ptr().cast::<u8>();
        let place = |param: &ParamInfo| {
            let value;
            (value, packed) = packed.split_at(param.size as usize);
            // SAFETY: the storage has room for each value and for the gap before it.
            unsafe {
                let start = next.add(next.addr().wrapping_neg() % param.align as usize);
                start.copy_from_nonoverlapping(value.as_ptr(), value.len());
                next = start.add(value.len());
                start.cast_const()
            }
        };
        Self { pointers: params.iter().map(place).collect(), _storage: storage }
    }

    pub(crate) fn as_ptr(&self) -> *const *const u8 {
        self.pointers.as_ptr()
    }
}
