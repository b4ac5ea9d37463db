//! Expressions whose value Rust defines to the bit, but for the payload of a NaN.

use crate::writer::{Type, Writer, is_float};

impl Writer {
    pub fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.chance(8) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let text = match self.below(10) {
            0 | 1 => {
                let from = self.number_type();
                format!("({} as {ty})", self.expression(from, depth))
            }
            3 if is_float(ty) => {
                let (whole, by) = (self.pick(&["u32", "u64", "u16"]), self.pick(&[0, 8, 8, 4]));
                let piece = self.pick(&["u8", "u8", "u16", "i8"]);
                format!("(({} >> {by}) as {piece} as {ty})", self.expression(whole, depth))
            }
            2 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.condition(depth),
                self.expression(ty, depth),
                self.leaf(ty)
            ),
            _ if is_float(ty) => self.float(ty, depth),
            _ => self.integer(ty, depth),
        };
        self.cut(text, &[&format!("(h as {ty})")])
    }

    pub fn leaf(&mut self, ty: Type) -> String {
        let value = match self.below(14) {
            0 => return self.literal(ty),
            1 => format!("p.{}", self.pick(&["byte", "word", "real", "small[1]", "short"])),
            2 => self.load(),
            3 | 4 if !self.counters.is_empty() => self.pick(&self.counters.clone()).0,
            5 | 6 if !is_float(ty) => self.hostile(ty),
            7 => "h".into(),
            _ => {
                let alike: Vec<_> =
                    self.variables.iter().filter(|variable| variable.1 == ty).cloned().collect();
                let choices =
                    if alike.is_empty() || self.chance(4) { self.variables.clone() } else { alike };
                self.pick(&choices).0
            }
        };
        self.cut(format!("({value} as {ty})"), &[&format!("(h as {ty})")])
    }

    fn literal(&mut self, ty: Type) -> String {
        if is_float(ty) && self.chance(6) {
            self.is_inexact = true;
            return format!(
                "{ty}::{}",
                self.pick(&["MAX", "MIN_POSITIVE", "INFINITY", "NAN", "EPSILON"])
            );
        }
        match self.below(4) {
            _ if is_float(ty) => format!(
                "({}{ty})",
                self.pick(&["0.0", "-0.0", "0.5", "1.0", "-2.5", "3.0", "0.1", "1e10"])
            ),
            0 => format!("{ty}::{}", self.pick(&["MAX", "MIN"])),
            1 => format!("({:#x}u64 as {ty})", self.word()),
            _ => format!("{}{ty}", self.pick(&[1, 2, 3, 7, 8, 10, 31, 32, 100])),
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let ty = self.number_type();
        let (a, b) = (self.expression(ty, depth), self.leaf(ty));
        let test = match self.below(4) {
            0 if is_float(ty) => format!("{a}.{}()", self.pick(&["is_nan", "is_finite"])),
            0 | 1 if !is_float(ty) => format!("({a} & {} == 0)", self.pick(&[1, 2, 5])),
            _ => format!("({a} {} {b})", self.pick(&["<", "<=", ">", ">=", "!=", "=="])),
        };
        let text = match self.below(8) {
            0 => format!("({test} {} {})", self.pick(&["&&", "||", "^"]), self.condition(0)),
            _ => test,
        };
        self.cut(text, &["true", "false", "(t & 1 == 0)"])
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth.saturating_sub(1)));
        let arithmetic = self.pick(&["add", "sub", "mul"]);
        let text = match self.below(21) {
            0..4 => format!("{a}.wrapping_{arithmetic}({b})"),
            4 => format!("{a}.saturating_{arithmetic}({b})"),
            5 => format!("{a}.checked_{arithmetic}({b}).unwrap_or({})", self.leaf(ty)),
            6 => format!("({{ let (r, o) = {a}.overflowing_{arithmetic}({b}); r ^ o as {ty} }})"),
            7 | 8 => format!("({a} {} {b})", self.pick(&["^", "^", "&", "|"])),
            9 if self.may_panic && self.chance(4) => format!("{a}.wrapping_div({b})"),
            9 | 10 => format!(
                "{a}.checked_{}({b}).unwrap_or(1)",
                self.pick(&["div", "rem", "div_euclid", "rem_euclid"])
            ),
            11 => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&[3, 7, 10, 16])),
            12 | 13 => format!(
                "{a}.{}({b} as u32)",
                self.pick(&["wrapping_shl", "wrapping_shr", "rotate_left", "rotate_right"])
            ),
            14 => format!("({a} {} {})", self.pick(&["<<", ">>"]), 1 + self.below(7)),
            15 => format!(
                "({a}.{}() as {ty})",
                self.pick(&["count_ones", "leading_zeros", "trailing_zeros", "leading_ones"])
            ),
            16 => format!("{a}.{}()", self.pick(&["swap_bytes", "reverse_bits", "wrapping_neg"])),
            17 if self.chance(4) => format!("({a}.cmp(&{b}) as {ty})"),
            17 => format!("({a}.{}({b}) as {ty})", self.pick(&["min", "max", "abs_diff"])),
            18 => format!("{a}.wrapping_pow({b} as u32 % 5)"),
            19 => format!("{}({a})", self.pick(&["opaque", "opaque", "core::hint::black_box"])),
            _ => {
                let from = self.pick(&["f32", "f64"]);
                format!("({}.tidy().to_bits() as {ty})", self.expression(from, depth))
            }
        };
        self.cut(text, &[&a, &b])
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth.saturating_sub(1)));
        let is_inexact = self.chance(4);
        self.is_inexact |= is_inexact;
        let text = match if is_inexact { 9 + self.below(6) } else { self.below(9) } {
            0..4 => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
            4 => format!("({a} * {b} + {})", self.leaf(ty)),
            5 => format!(
                "{a}.{}()",
                self.pick(&["floor", "ceil", "trunc", "round", "round_ties_even", "abs", "fract"])
            ),
            // Which zero is the lesser is left open, and so is the sign of a NaN.
            6 => format!("({a}.{}({b}) + 0.0)", self.pick(&["min", "max"])),
            7 => format!("{a}.copysign({b}.tidy())"),
            8 => format!("(-{a})"),
            9 | 10 => format!("({a} {} {b})", self.pick(&["/", "/", "%"])),
            11 => format!("{a}.sqrt()"),
            12 => format!("{a}.mul_add({b}, {})", self.leaf(ty)),
            13 => format!("{a}.clamp(-1.5, 1e6)"),
            _ => {
                let bits = if ty == "f32" { "u32" } else { "u64" };
                format!("{ty}::from_bits({}).tidy()", self.expression(bits, depth))
            }
        };
        self.cut(text, &[&a, &b])
    }
}
