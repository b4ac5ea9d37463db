//! Indices, of the forms whose range the compiler works out.

use crate::writer::{Type, Writer, is_signed};

impl Writer {
    /// A `usize`. Before the last phase it is an index into `x`, and in range.
    pub fn index(&mut self) -> String {
        if self.may_panic && self.chance(if self.is_map { 2 } else { 8 }) {
            let index = self.everyday_index();
            return self.cut(index, &["0"]);
        }
        let (mut term, ty) = match self.counters.clone().last() {
            Some(counter) if !self.chance(8) => counter.clone(),
            _ => self.fixed_term(),
        };
        // Only in a loop does the compiler work out a range.
        let steps: &[_] =
            if self.counters.is_empty() { &[0, 0, 1] } else { &[0, 1, 1, 1, 1, 1, 2] };
        for _ in 0..self.pick(steps) {
            let shaped =
                if self.chance(2) { self.either(&term, ty) } else { self.shaped(&term, ty) };
            term = self.cut(shaped, &[&term]);
        }
        let mut index = match self.below(5) {
            0 => format!("({} as usize)", self.affine(term, ty)),
            1 => format!("({} as usize)", self.affine(format!("({term} as u32)"), "u32")),
            _ => self.affine(format!("({term} as usize)"), "usize"),
        };
        for (outer, _) in self.counters.clone().into_iter().rev().skip(1) {
            let row = format!("({outer} as usize).wrapping_mul({})", self.factor("usize"));
            index = self.cut(format!("{row}.wrapping_add({index})"), &[&index]);
        }
        let index = if self.may_panic { index } else { format!("{index} % x.len()") };
        self.cut(index, &["0"])
    }

    /// What stencils, tables and sparse matrices have, in `usize`.
    fn everyday_index(&mut self) -> String {
        let (size, near) = (self.count("usize"), self.below(3));
        let i = self
            .counters
            .last()
            .map_or(format!("{near}usize"), |it| format!("({} as usize)", it.0));
        let t = "(t as usize)";
        match self.below(12) {
            0 | 1 => format!("{t}.wrapping_add({i})"),
            2 => format!("{t}.wrapping_sub({size})"),
            3 => format!("({t} / {size}.max(1)).wrapping_add({i})"),
            4 => {
                format!("({t} % {}).wrapping_mul({size}).wrapping_add({i})", self.hostile("usize"))
            }
            5 => format!("{i}.wrapping_mul({size}).wrapping_add({t} % 8)"),
            6 => {
                format!("(x[{t} / 2] as usize % {}.max(1)).wrapping_add({i})", self.bound("usize"))
            }
            7 => format!("(x[{i}] as u8 as usize).wrapping_mul({size}).wrapping_add({near})"),
            9 => format!("((({t} as f32 + {i} as f32) * 0.5) as usize).wrapping_add({near})"),
            10 => {
                let (from, limit) = (self.hostile("i64"), self.pick(&["", ".min(x.len() / 2)"]));
                format!("({from} as f32 as usize){limit}")
            }
            8 => format!("{t}.wrapping_add({i}).min(x.len().wrapping_sub(1))"),
            _ => format!(
                "({t} as isize).wrapping_sub({i} as isize).clamp(0, x.len() as isize - 1) as usize"
            ),
        }
    }

    fn fixed_term(&mut self) -> (String, Type) {
        let ty = self.counter_type();
        match self.below(6) {
            0 => (self.pick(&["t", "(t % 8)", "(h % 32)"]).into(), "u32"),
            1 | 2 => (self.hostile(ty), ty),
            _ => (self.count(ty), ty),
        }
    }

    /// A stride or a divisor.
    fn factor(&mut self, ty: Type) -> String {
        match self.below(12) {
            0 => self.count(ty),
            1 => format!("{}{ty}", self.pick(&[2, 3, 4, 6, 10])),
            _ => format!("{}{ty}", self.width),
        }
    }

    fn bound(&mut self, ty: Type) -> String {
        match self.below(8) {
            0 => self.hostile(ty),
            1 => format!("(x.len().wrapping_sub({}) as {ty})", self.below(2)),
            _ => self.count(ty),
        }
    }

    /// `term * stride + offset`, or a part of that.
    fn affine(&mut self, mut term: String, ty: Type) -> String {
        if !self.chance(4) {
            let product = format!("{term}.wrapping_mul({})", self.factor(ty));
            term = self.cut(product, &[&term]);
        }
        let sum = match self.below(8) {
            0 => return term,
            1 => format!("{term}.wrapping_add({})", self.bound(ty)),
            2 => format!("{term}.wrapping_sub(1)"),
            _ => format!("{term}.wrapping_add({})", 1 + self.below(self.width as usize)),
        };
        self.cut(sum, &[&term])
    }

    /// `term` divided, clamped or mirrored.
    fn shaped(&mut self, term: &str, ty: Type) -> String {
        match self.below(20) {
            0..11 => {
                let divisor = self.factor(ty);
                let divisor = if self.may_panic { divisor } else { format!("{divisor}.max(1)") };
                format!("({term} {} {divisor})", self.pick(&["/", "/", "/", "/", "%"]))
            }
            11 | 12 => format!("{term}.min({})", self.bound(ty)),
            13 => format!("{term}.max({})", self.count(ty)),
            14 => {
                format!("{term}.clamp({}, {})", if is_signed(ty) { -1 } else { 0 }, self.count(ty))
            }
            15 => format!("{term}.saturating_sub({})", self.count(ty)),
            16 => format!("{}.wrapping_sub(1).wrapping_sub({term})", self.bound(ty)),
            17 => format!("({term} {})", self.pick(&[">> 1", ">> 3", "<< 1", "^ 1"])),
            18 => format!("({term} & {})", self.pick(&["7", "31", "!3"])),
            _ => format!("({term}.abs_diff({}) as {ty})", self.count(ty)),
        }
    }

    /// One form of `term` on each side of a bound. Where that is 0, one arm is never taken.
    fn either(&mut self, term: &str, ty: Type) -> String {
        let (test, bound) =
            (self.pick(&["<", "<", "<", "<", "<=", ">=", ">", "=="]), self.bound(ty));
        let then = self.shaped("j", ty);
        let otherwise = if self.chance(3) { self.shaped("j", ty) } else { "j".into() };
        let [then, otherwise] = [then, otherwise].map(|arm| self.cut(arm, &["j"]));
        format!("({{ let j = {term}; if j {test} {bound} {{ {then} }} else {{ {otherwise} }} }})")
    }
}
