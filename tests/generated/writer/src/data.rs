//! Statements that work on structs, enums, arrays and slices.

use crate::writer::Writer;

impl Writer {
    fn record(&mut self) -> String {
        let [tag, wide, real, part] = ["u8", "i64", "f32", "u16"].map(|ty| self.leaf(ty));
        format!("Record {{ tag: {tag}, wide: {wide}, real: {real}, parts: [{part}, 7, t as u16] }}")
    }

    pub fn with_struct(&mut self) -> String {
        let (record, call) = (self.record(), self.pick(&["stir", "stir_apart"]));
        let field = self.pick(&["tag", "wide", "real", "parts[h as usize % 3]"]);
        format!("let r = {record}.{call}(h); h = r.{field}.mix(r.mix(h));")
    }

    pub fn with_enum(&mut self) -> String {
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
        let (test, first, second) = (self.condition(0), shape(self), shape(self));
        format!(
            "h = (if {test} {{ {first} }} else {{ {second} }}).{}().mix(h);",
            self.pick(&["turn", "turn_apart"])
        )
    }

    pub fn with_array(&mut self) -> String {
        let (ty, len) = (self.integer_type(), self.pick(&[3, 4, 7, 40]));
        let (first, other, place) = (self.leaf(ty), self.expression(ty, 1), self.leaf("usize"));
        let change = self.pick(&[
            "",
            "b.reverse();",
            "b.swap(0, h as usize % 3);",
            "b.copy_within(1.., 0);",
            "b.copy_within(..h as usize % 3, t as usize % 2);",
            "b[h as usize % 3..].fill(0);",
        ]);
        let result = self.pick(&[
            "b[t as usize % 3]",
            "*b.iter().max().unwrap()",
            "b.iter().enumerate().min_by_key(|(_, e)| *e).unwrap().0",
            "match b[0].cmp(&b[2]) { core::cmp::Ordering::Less => b[1], core::cmp::Ordering::Equal => !b[0], _ => b[t as usize % 3] }",
            "b.iter().fold(0, |all, e| e.wrapping_add(all))",
        ]);
        let start = format!("core::array::from_fn(|e| first.wrapping_mul(e as {ty} + 1))");
        format!(
            "let first = {first};\nlet mut b: [{ty}; {len}] = {start};\nb[{place} % {len}] = {other};\n{change} h = ({result}).mix(h);"
        )
    }

    pub fn with_slice(&mut self) -> String {
        let (start, len) =
            (self.index(), if self.chance(3) { "5".into() } else { self.count("usize") });
        let part = match self.may_panic {
            true => format!("x[{start}..][..{len}]"),
            false => format!("x[{start}..].get(..{len}).unwrap_or(&[])"),
        };
        let result = self.pick(&[
            "iter().fold(h, |h, y| y.mix(h))",
            "iter().rev().zip(x).fold(h, |h, (y, z)| (y ^ z).mix(h))",
            "iter().enumerate().fold(h, |h, (i, y)| (i as u32 ^ y).mix(h))",
            "split(|y| y & 3 == 0).fold(h, |h, part| part.len().mix(h))",
            "iter().fold(h, |h, y| x.get((h ^ y) as u8 as usize).unwrap_or(y).mix(h))",
            "chunks(3).fold(h, |h, c| { let mut b = [h; 3]; b[..c.len()].copy_from_slice(c); b[2].mix(b[0].mix(b[1])) })",
            "iter().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a }).map_or(h, |it| it.0.mix(h))",
            "chunks(3).fold(h, |mut h, c| { for y in c { h = y.mix(h); } h })",
            "chunks(2).fold(h, |h, c| c[c.len() - 1].mix(h))",
            "windows(2).filter(|y| y[0] < y[1]).count().mix(h)",
            "iter().position(|y| y & 3 == 0).map_or(h, |i| i.mix(h))",
            "iter().skip(t as usize % 3).step_by(2).fold(h, |h, y| y.mix(h))",
            "chunks_exact(3).fold(h, |h, c| c[2].mix(h))",
            "first_chunk::<5>().map_or(h, |c| c.iter().min().unwrap().mix(h))",
            "as_chunks::<2>().0.iter().fold(h, |h, [y, z]| match y.cmp(z) { core::cmp::Ordering::Less => h | 1, core::cmp::Ordering::Greater => y.mix(h), _ => !h })",
        ]);
        format!("h = {part}.{result};")
    }
}
