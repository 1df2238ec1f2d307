//! One stack and its engine: prepare it, plan it, and check a saved plan against it. Nothing here
//! knows about GitHub.

mod checks;
pub mod drift;
pub mod engine_choice;
pub mod plan;
pub mod planning;
pub mod pool;
pub mod prepare;
pub mod ready;
pub mod reporter;
pub mod restore;
mod secrets;
pub mod state_checks;
pub mod turns;
pub mod worker;
