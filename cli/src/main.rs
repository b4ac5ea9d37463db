//! `cargo warpsmith`.

fn main() -> anyhow::Result<()> {
    warpsmith_cli::setup::run()
}
