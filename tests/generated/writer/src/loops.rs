//! Loops. None depends on luck, or on the compiler, to end.
//!
//! A second exit would ensure that, but ptxas unrolls only loops that have one. So most have none,
//! and their [`Argument`]s are such that the counter soon meets any test that is made of the limit:
//! signed or unsigned, in either direction, and moved by some steps.

use crate::Argument;
use crate::argument::{COARSE_BITS, NEAR_STEP};
use crate::writer::{Type, Writer, bits, is_signed};

impl Writer {
    /// A loop over a range of at most 80 values, around accesses.
    pub fn counted_loop(&mut self, depth: u32) -> String {
        let (i, mut ty) = (self.fresh_name('i'), self.counter_type());
        let count = if self.chance(8) { format!("{}{ty}", self.width) } else { self.count(ty) };
        let (from, to) = match self.below(12) {
            0 => {
                let from = self.hostile(ty);
                (from.clone(), format!("{from}.wrapping_add({count})"))
            }
            1 => (self.count(ty), count),
            2 if is_signed(ty) => (format!("-{}", self.count(ty)), count),
            2 | 3 => (self.pick(&[format!("1{ty}"), format!("(t % 3) as {ty}")]), count),
            _ => (format!("0{ty}"), count),
        };
        let head = match self.below(14) {
            0 => format!("for {i} in {from}..={to} {{"),
            1 => format!("for {i} in ({from}..{to}).rev() {{"),
            2 => {
                let step = self.pick(&["2", "3", "p.small[0] as usize + 1"]);
                format!("for {i} in ({from}..{to}).step_by({step}) {{")
            }
            3 => format!(
                "let (mut next, end) = ({from}, {to});\nwhile next < end {{\nlet {i} = next; next = next.saturating_add(2);"
            ),
            4 => format!("let mut {i} = {to};\nwhile {i} > {from} {{\n{i} -= 1;"),
            5 => {
                ty = "usize";
                format!("for ({i}, y) in x.iter().take({}).enumerate() {{\nh ^= y;", self.count(ty))
            }
            6 => format!("for {i} in {}{ty}..={} {{", self.below(2), self.width),
            _ => format!("for {i} in {from}..{to} {{"),
        };
        let (jump, body) = self.inside(&i, ty, |writer| {
            let jump = match writer.below(8) {
                0 => {
                    format!("if {} {{ {}; }}\n", writer.test(), writer.pick(&["break", "continue"]))
                }
                _ => String::new(),
            };
            let more = match writer.below(4) {
                0 => writer.block(1, depth - 1),
                1 => writer.access(),
                _ => String::new(),
            };
            (writer.cut(jump, &[""]), writer.access() + &more)
        });
        self.cut(format!("{head}\n{jump}{body}}}\n"), &["", &format!("let {i} = 1{ty};\n{body}")])
    }

    /// A `while` or a `loop` whose counter may wrap, go down, or start past its limit.
    pub fn wrapping_loop(&mut self, depth: u32) -> String {
        let (i, ty, is_down) = (self.fresh_name('i'), self.counter_type(), self.chance(2));
        let Ends { start, limit, step, goes_on, second_exit } = self.ends(ty, is_down);
        let body = self.inside(&i, ty, |writer| {
            let more = match writer.below(6) {
                0 => writer.block(1, depth),
                1 | 2 => writer.access(),
                _ => String::new(),
            };
            let sum = writer.pick(&[
                format!("h = {i}.mix(h);"),
                format!("h = h.wrapping_mul(31).wrapping_add({i} as u32 | 1);"),
                format!("h ^= 1; s = s.wrapping_mul(11).wrapping_add({i} as i64 | 1);"),
            ]);
            format!("{sum}\n{more}")
        });
        let step = format!("{i} = {i}.wrapping_{}({step});\n", if is_down { "sub" } else { "add" });
        let (mut first, mut last) = (format!("let mut {i} = {start};\n"), String::new());
        if second_exit {
            first += &format!("let mut {i}_turns = 0;\n");
            last = format!("{i}_turns += 1; if {i}_turns == 24 {{ break; }}\n");
        }
        let test = format!("{i} {goes_on} {limit}");
        let text = match self.below(5) {
            0 | 1 => format!("while {test} {{\n{body}{step}{last}}}\n"),
            2 | 3 => format!("loop {{\n{body}{step}if !({test}) {{ break; }}\n{last}}}\n"),
            _ => format!("loop {{\n{body}if !({test}) {{ break; }}\n{step}{last}}}\n"),
        };
        let after = if self.chance(3) { format!("h = {i}.mix(h);\n") } else { String::new() };
        let after = self.cut(after, &[""]);
        self.cut(format!("{first}{text}{after}"), &["", &format!("let {i} = {start};\n{body}")])
    }

    fn ends(&mut self, ty: Type, is_down: bool) -> Ends {
        const ORDERS: [&str; 4] = ["<", "<=", ">", ">="];
        let bits = bits(ty);
        let (argument, step, goes_on) = match self.below(if bits == 8 { 1 } else { 5 }) {
            0 => (None, self.pick(&[1, 1, 1, 2, 3, 16]), self.pick(&["<", "<=", ">", ">=", "!="])),
            1 | 2 => {
                let goes_on = ORDERS[2 * usize::from(is_down) + self.below(2)];
                (Some(Argument::Near { bits, is_down }), self.pick(&[1, 1, 2, NEAR_STEP]), goes_on)
            }
            _ => (Some(Argument::Coarse(bits)), 1 << (bits - COARSE_BITS), self.pick(&ORDERS)),
        };
        let names = argument.and_then(|argument| self.argument(argument, ty));
        let second_exit = names.is_none();
        let [start, limit] = match names {
            Some(names) => names.try_into().expect("such an argument has two words"),
            None => [self.hostile(ty), self.hostile(ty)],
        };
        Ends { start, limit, step, goes_on, second_exit }
    }

    fn inside<T>(&mut self, counter: &str, ty: Type, write: impl FnOnce(&mut Self) -> T) -> T {
        self.counters.push((counter.into(), ty));
        let written = write(self);
        self.counters.pop();
        written
    }
}

/// How a counter moves, and what stops it.
struct Ends {
    start: String,
    limit: String,
    step: u64,
    /// The comparison of the counter with the limit under which the loop goes on.
    goes_on: &'static str,
    /// Whether its arguments may be anything, so that it must count its turns.
    second_exit: bool,
}
