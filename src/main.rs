use std::process::ExitCode;

/// A large plan makes millions of small allocations, and musl's own allocator is slow at them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    plangate::run()
}
