//! Keeps `docs/harm-reference.md` up to date. This is outside `harm` because it reads and writes a file.

use crate::harm::reference::page;

#[test]
fn the_reference_lists_every_entry() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/harm-reference.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path, page()).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed == page(), "run this test with INSTA_UPDATE=always to update the page");
}
