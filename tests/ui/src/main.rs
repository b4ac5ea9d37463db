//! Programs that must not compile. `TRYBUILD=overwrite` renews the snapshots.

#[test]
fn each_is_refused_in_the_expected_words() {
    let cases = trybuild::TestCases::new();
    // Slips, whose errors must point at the user's code and say what to write.
    cases.compile_fail("mistakes/*.rs");
    // Attempts at undefined behaviour with no `unsafe`.
    cases.compile_fail("unsound/*.rs");
}
