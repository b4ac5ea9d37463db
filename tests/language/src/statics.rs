//! Statics that hold pointers, or change.

use ordinary::statics::*;

use crate::support::*;

#[harness::test]
fn one_that_points_at_another(stream: &Stream) -> Result<()> {
    assert_eq!(value(stream, |out| follow(3, out).launch(stream, 1))?, 2);
    assert_eq!(value(stream, |out| follow(4, out).launch(stream, 1))?, 1);
    Ok(())
}

#[harness::test]
fn a_table_of_strings(stream: &Stream) -> Result<()> {
    assert_eq!(
        output(stream, 3, |out| last_letters(out).launch(stream, 3))?,
        [b'o' + 4, b'e' + 3, b'e' + 5]
    );
    Ok(())
}

#[harness::test]
fn an_atomic_lasts_between_launches(stream: &Stream) -> Result<()> {
    for first in [5, 69] {
        let mut tickets =
            output(stream, 64, |out| take_tickets(out).launch(stream, Shape::new(2, 32)))?;
        tickets.sort_unstable();
        assert_eq!(tickets, Vec::from_iter(first..first + 64));
    }
    Ok(())
}
