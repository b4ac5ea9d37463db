//! Programs that must not compile. `TRYBUILD=overwrite cargo test -p ui-tests -- --ignored`
//! renews the snapshots.

#[test]
#[ignore = "compiles the runtime again"]
fn each_is_refused_in_the_expected_words() {
    let cases = trybuild::TestCases::new();
    // Slips, whose errors must point at the user's code and say what to write.
    cases.compile_fail("mistakes/*.rs");
    // Attempts at undefined behaviour with no `unsafe`.
    cases.compile_fail("unsound/*.rs");
}
