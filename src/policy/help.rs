//! What `/plangate help` lists: every command, and why a person cannot use it on this pull request now.

use super::arguments::{DASHES, bare_words};

pub struct Entry {
    pub command: &'static str,
    pub effect: &'static str,
    /// It is `None` if the person can use the command.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Open,
    Merged,
    Closed,
}

pub struct Situation {
    pub place: Place,
    pub can_write: bool,
    pub why_no_approval: Option<String>,
    /// Why the open pull request cannot be applied.
    pub why_no_apply: Option<String>,
    /// Why the person cannot apply a recovery plan.
    pub why_no_recovery: Option<String>,
    pub holds_a_lock: bool,
}

pub const HOW_TO_WRITE: &str = "A command is the whole first line of a new comment. A NAME is a stack or an environment. \
    Atlantis's `-p NAME`, `-d DIR` and `-w WORKSPACE` work in its place.";

/// What is wrong with a command that would work in Atlantis.
pub fn advice_for(comment: &str) -> Option<&'static str> {
    let line = comment.trim_start().lines().next()?.to_lowercase();
    let words = bare_words(&line);
    let has_flags = words.iter().any(|word| word.starts_with(DASHES));
    Some(match *words.get(1)? {
        "import" => "To import a resource, push an `import` block.",
        "state" => "To change the state, push a `removed` or a `moved` block.",
        "approve_policies" => "To approve findings, use `/plangate approve CODE`.",
        "plan" if has_flags => {
            "The only flags of the engine that a comment can give are `-replace=ADDRESS` and `-target=ADDRESS`, each with a whole address."
        }
        "apply" | "unlock" if has_flags => {
            "This command takes no flags of the engine. Give `-replace` and `-target` to `/plangate plan`."
        }
        _ => return None,
    })
}

pub fn entries(situation: Situation) -> Vec<Entry> {
    let Situation {
        place,
        can_write,
        why_no_approval,
        why_no_apply,
        why_no_recovery,
        holds_a_lock,
    } = situation;
    let unless = |holds: bool, why: &str| (!holds).then(|| why.to_owned());
    let is_open = || unless(place == Place::Open, "The pull request is closed.");
    let has_access = || unless(can_write, "It needs write access.");
    let can_plan =
        || unless(place != Place::Closed, "The pull request is closed.").or_else(has_access);
    let plan_effect = match place {
        Place::Merged => "Makes a recovery plan of the default branch.",
        Place::Open | Place::Closed => "Plans every affected stack again.",
    };
    let entry = |command, effect, obstacle| Entry { command, effect, obstacle };
    vec![
        entry(
            "/plangate approve CODE",
            "Approves the findings. Copy the whole code from plangate's comment.",
            is_open().or(why_no_approval),
        ),
        entry("/plangate plan [NAME]", plan_effect, can_plan()),
        entry(
            "/plangate plan STACK -replace=ADDRESS",
            "Plans with this resource replaced.",
            can_plan(),
        ),
        entry(
            "/plangate plan STACK -target=ADDRESS",
            "Plans only this resource or module. The status does not turn green.",
            can_plan(),
        ),
        entry(
            "/plangate apply [NAME]",
            "Applies the saved plans before the merge.",
            is_open().or(why_no_apply),
        ),
        entry(
            "/plangate apply FINGERPRINT [NAME]",
            "Applies a recovery plan or a follow-up plan.",
            unless(place == Place::Merged, "The pull request is not merged.").or(why_no_recovery),
        ),
        entry(
            "/plangate unlock [NAME]",
            "Releases the stacks that this pull request has locked.",
            unless(holds_a_lock, "The pull request holds no lock.").or_else(has_access),
        ),
        entry("/plangate help", "Shows this list.", None),
    ]
}
