//! Control flow and data structures. Every value ends up in the hash `h`.

use crate::writer::{Type, Writer};

impl Writer {
    /// The body of a function of `x`, `p`, `t` and `v`.
    pub fn phase(&mut self, may_panic: bool, statements: usize) -> String {
        self.may_panic = may_panic;
        self.variables = vec![("w".into(), "u32"), ("s".into(), "i64")];
        let start = "let mut h = v; let mut w = v ^ x[0]; let mut s = (v as i32 as i64).wrapping_mul(p.word as i64) >> (t % 64);\n";
        format!("{start}{}h = w.mix(s.mix(h));\nh\n", self.block(statements, 2))
    }

    fn block(&mut self, statements: usize, depth: u32) -> String {
        let outer = self.variables.len();
        let mut text: String = (0..statements).map(|_| self.statement(depth) + "\n").collect();
        for (name, _) in self.variables.drain(outer..) {
            text += &format!("h = {name}.mix(h);\n");
        }
        text
    }

    fn inner_block(&mut self, depth: u32) -> String {
        let statements = 1 + self.below(2);
        self.block(statements, depth - 1)
    }

    fn declare(&mut self, ty: Type, value: String) -> String {
        let name = self.fresh_name();
        self.variables.push((name.clone(), ty));
        format!("let mut {name}: {ty} = {value};")
    }

    fn statement(&mut self, depth: u32) -> String {
        let (target, ty) = self.pick(&self.variables.clone());
        match self.below(if depth == 0 { 9 } else { 16 }) {
            0..3 => {
                let ty = self.number_type();
                let value = self.expression(ty, 3);
                self.declare(ty, value)
            }
            3 | 4 => format!("h = {target}.mix(h); {target} = {};", self.expression(ty, 3)),
            5 => format!("h = x[{}].mix(h);\nh = x[{}].mix(h);", self.index(), self.index()),
            6 => self.with_struct(),
            7 => self.with_enum(),
            8 if self.chance(2) => self.with_array(),
            8 => self.with_slice(),
            9 | 10 => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.condition(1),
                self.inner_block(depth),
                self.inner_block(depth)
            ),
            11 => {
                let (key, first, second) =
                    (self.expression("u8", 1), self.inner_block(depth), self.inner_block(depth));
                format!(
                    "match {key} % 8 {{\n0 | 5 => {{\n{first}}}\n1..=3 => {{\n{second}}}\n4 => return h,\n_ => h = !h,\n}}"
                )
            }
            _ => self.a_loop(depth),
        }
    }

    fn a_loop(&mut self, depth: u32) -> String {
        let i = self.fresh_name();
        let from = self.pick(&["0usize", "0usize", "1usize", "t as usize % 3"]);
        let to = self.pick(&["p.size(0)", "p.size(1)", "p.size(2)", "4", "(h % 6) as usize"]);
        self.counters.push(i.clone());
        let jump = match self.below(5) {
            0 => format!("if {} {{ {}; }}\n", self.condition(1), self.pick(&["break", "continue"])),
            _ => String::new(),
        };
        let body = format!("{jump}h = x[{}].mix(h);\n{}", self.index(), self.inner_block(depth));
        self.counters.pop();
        let range = format!("({from})..{to}");
        match self.below(7) {
            0 => format!("for {i} in ({from})..={to} {{\n{body}}}"),
            1 => format!("for {i} in ({range}).rev() {{\n{body}}}"),
            2 => format!(
                "for {i} in ({range}).step_by({}) {{\n{body}}}",
                self.pick(&["2", "3", "p.size(0) + 1"])
            ),
            3 => format!(
                "let (mut next, end) = ({from}, {to});\nwhile next < end {{ let {i}: usize = next; next += 2;\n{body}}}"
            ),
            4 => format!("for ({i}, y) in x.iter().take({to}).enumerate() {{ h ^= y;\n{body}}}"),
            _ => format!("for {i} in {range} {{\n{body}}}"),
        }
    }

    fn record(&mut self) -> String {
        let [tag, wide, real, part] = ["u8", "i64", "f32", "u16"].map(|ty| self.expression(ty, 1));
        format!("Record {{ tag: {tag}, wide: {wide}, real: {real}, parts: [{part}, 7, t as u16] }}")
    }

    fn with_struct(&mut self) -> String {
        let (record, call) = (self.record(), self.pick(&["stir", "stir_apart"]));
        let (field, ty) = self.pick(&[
            ("tag", "u8"),
            ("wide", "i64"),
            ("real", "f32"),
            ("parts[h as usize % 3]", "u16"),
        ]);
        self.declare(ty, format!("{{ let r = {record}.{call}(h); h = r.mix(h); r.{field} }}"))
    }

    fn with_enum(&mut self) -> String {
        let shape = |writer: &mut Self| match writer.below(5) {
            0 => "Shape::Empty".to_owned(),
            1 => format!("Shape::Small({})", writer.expression("i8", 1)),
            2 => format!("Shape::Real({})", writer.expression("f64", 1)),
            3 => format!(
                "Shape::Maybe(core::num::NonZero::new({} & 3))",
                writer.expression("u32", 1)
            ),
            _ => format!("Shape::Whole({})", writer.record()),
        };
        let (test, first, second) = (self.condition(1), shape(self), shape(self));
        format!(
            "h = (if {test} {{ {first} }} else {{ {second} }}).{}().mix(h);",
            self.pick(&["turn", "turn_apart"])
        )
    }

    fn with_array(&mut self) -> String {
        let (ty, len) = (self.integer_type(), self.pick(&[3, 4, 7]));
        let (first, other, place) =
            (self.expression(ty, 1), self.expression(ty, 1), self.expression("usize", 1));
        let change = self.pick(&[
            "",
            "a.reverse();",
            "a.swap(0, h as usize % 3);",
            "a.copy_within(1.., 0);",
        ]);
        let result = self.pick(&[
            "a[t as usize % 3]",
            "*a.iter().max().unwrap()",
            "a.iter().fold(0, |all, b| b.wrapping_add(all))",
        ]);
        let start = format!("core::array::from_fn(|i| {first}.wrapping_mul(i as {ty} + 1))");
        self.declare(ty, format!("{{ let mut a: [{ty}; {len}] = {start}; a[{place} % {len}] = {other}; {change} {result} }}"))
    }

    fn with_slice(&mut self) -> String {
        let (start, len) = (self.index(), self.pick(&["p.size(0)", "p.size(2)", "5"]));
        let part = match self.may_panic {
            true => format!("x[{start}..][..{len}]"),
            false => format!("x[{start}..].get(..{len}).unwrap_or(&[])"),
        };
        let result = self.pick(&[
            "iter().fold(h, |h, y| y.mix(h))",
            "iter().rev().zip(x).fold(h, |h, (y, z)| (y ^ z).mix(h))",
            "chunks(2).fold(h, |h, c| c[c.len() - 1].mix(h))",
            "windows(2).filter(|w| w[0] < w[1]).count().mix(h)",
            "iter().position(|y| y & 3 == 0).map_or(h, |i| i.mix(h))",
        ]);
        format!("h = {part}.{result};")
    }
}
