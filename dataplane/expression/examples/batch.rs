//! Answers `{"expression", "attributes"}` lines from standard input, without building all of Penstock.

use std::io::{self, Write};

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    io::stdin().lines().try_for_each(|line| writeln!(out, "{}", penstock_expression::batch::answer(&line?)))
}
