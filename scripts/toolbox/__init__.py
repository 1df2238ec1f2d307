"""Gets the real programs that the demo, the tests and the linters run."""
