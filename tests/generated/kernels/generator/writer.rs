//! The generator's state: its random numbers, and the variables in scope.

pub type Type = &'static str;

const INTEGERS: &[Type] =
    &["u8", "i8", "u16", "i16", "u32", "i32", "u32", "i32", "u64", "i64", "usize", "u128", "i128"];

pub struct Writer {
    state: u64,
    /// Leaves out the float operations that a GPU may approximate, or that give subnormal numbers.
    pub is_portable: bool,
    /// Whether indices may be out of range, and divisors zero.
    pub may_panic: bool,
    /// The mutable variables.
    pub variables: Vec<(String, Type)>,
    /// The counters of the loops around here, each a small `usize`.
    pub counters: Vec<String>,
    names: usize,
}

pub fn is_float(ty: Type) -> bool {
    ty.starts_with('f')
}

impl Writer {
    pub fn new(seed: u64, is_portable: bool) -> Self {
        let mut writer = Self {
            state: seed,
            is_portable,
            may_panic: false,
            variables: Vec::new(),
            counters: Vec::new(),
            names: 0,
        };
        writer.state = writer.word();
        writer
    }

    /// SplitMix64.
    pub fn word(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.word() % limit as u64) as usize
    }

    /// True once in `times`.
    pub fn chance(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn integer_type(&mut self) -> Type {
        self.pick(INTEGERS)
    }

    pub fn number_type(&mut self) -> Type {
        if self.chance(4) { self.pick(&["f32", "f32", "f64"]) } else { self.integer_type() }
    }

    pub fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("a{}", self.names)
    }
}
