//! The `cloud` and `remote` backends can run a plan on their server, where plangate could neither
//! check it nor apply it. In local execution mode they only store the state, like any other backend.

use super::{Arguments, Failure};

const HOW_TO_RUN_LOCALLY: &str = "In the workspace's general settings, set its Execution Mode to Local, \
    or download a run's JSON plan and give it to `plangate check`";

/// The flag that keeps a plan from starting on the server.
///
/// No command tells a workspace's execution mode. But both engines refuse any parallelism other than
/// the default of 10 for a remote run, before they upload anything, and accept it for a local one.
pub(super) fn guard(backend: &str, arguments: &Arguments) -> Option<String> {
    let given = arguments.values_of("parallelism").last().and_then(|count| count.parse().ok());
    let count: u32 = given.filter(|count| *count != 10).unwrap_or(9);
    matches!(backend, "cloud" | "remote").then(|| format!("-parallelism={count}"))
}

/// Replaces the engine's error about the guard flag with an explanation. The plan has failed either
/// way.
pub(super) fn explain(error: anyhow::Error, backend: &str) -> anyhow::Error {
    let diagnostics =
        error.downcast_ref::<Failure>().map_or(&[][..], |failure| &failure.diagnostics);
    if diagnostics
        .iter()
        .any(|one| one.range.is_none() && one.summary.contains("parallelism values"))
    {
        saves_no_plan(backend)
    } else {
        error
    }
}

pub fn saves_no_plan(backend: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "the workspace uses remote execution, in which the `{backend}` backend saves no local plan \
         that plangate could check or apply. {HOW_TO_RUN_LOCALLY}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guard_keeps_any_parallelism_but_the_default() {
        for (backend, given, expected) in [
            ("s3", "-refresh", None),
            ("cloud", "-refresh", Some("-parallelism=9")),
            ("cloud", "-parallelism=10", Some("-parallelism=9")),
            ("remote", "-parallelism=1", Some("-parallelism=1")),
        ] {
            let arguments = Arguments::parse(vec![given.to_owned()]).unwrap();
            assert_eq!(guard(backend, &arguments).as_deref(), expected, "{backend} {given}");
        }
    }
}
