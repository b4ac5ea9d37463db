//! Tables for the terminal.

/// Lays out rows under a heading, the first column to the left and the others to the right.
pub fn render<const N: usize>(heading: [&str; N], rows: &[[String; N]]) -> String {
    let heading = heading.map(String::from);
    let all = || [&heading].into_iter().chain(rows);
    let widths: [usize; N] =
        std::array::from_fn(|i| all().map(|row| row[i].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let rest = (1..N).map(|i| format!("  {:>1$}", row[i], widths[i]));
        format!("{:1$}{2}\n", row[0], widths[0], String::from_iter(rest))
    };
    all().map(line).collect()
}
