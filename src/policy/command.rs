//! The commands that a comment can give.

use super::arguments::{self, Arguments, Selection, bare_words as words};
use crate::report::prose::is_hidden;

const PREFIX: &str = "/plangate";
const VERBS: [&str; 5] = ["approve", "plan", "apply", "unlock", "help"];
const CODE_DIGITS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Approve(Vec<String>),
    Plan {
        selection: Selection,
        /// `-replace` and `-target`, for the engine.
        flags: Vec<String>,
    },
    Apply {
        /// The fingerprint of a recovery plan. An open pull request's plan needs none.
        fingerprint: Option<String>,
        selection: Selection,
    },
    Unlock(Selection),
    Help,
    /// The comment seems to be meant for plangate, but gives no command.
    Mistyped,
}

impl Command {
    /// Only a first line that is exactly a command counts, so that a command which is quoted, hidden,
    /// struck through or part of a sentence approves nothing. `None` when the comment is for people.
    pub fn parse(comment: &str) -> Option<Self> {
        let visible = comment.replace(|c: char| is_invisible(c) && !c.is_whitespace(), "");
        let text = visible.to_lowercase();
        let lines: Vec<_> = text.lines().map(words).filter(|words| !words.is_empty()).collect();
        if let [PREFIX, rest @ ..] = &lines.first()?[..] {
            // The workflow starts only for a comment with this exact text. Without it, deleting the
            // approval would start no run.
            let starts_a_run = comment.to_lowercase().contains(PREFIX);
            let typed = visible.lines().find(|line| !words(line).is_empty())?;
            return Some(
                Self::from_words(rest, typed).filter(|_| starts_a_run).unwrap_or(Self::Mistyped),
            );
        }
        // A reply that quotes plangate's comment has its command in it, and is meant for people.
        let is_not_quoted = |words: &&Vec<&str>| lines.len() == 1 || !words[0].starts_with('>');
        lines
            .iter()
            .filter(is_not_quoted)
            .any(|words| attempts_a_command(words))
            .then_some(Self::Mistyped)
    }

    /// `lower` are the words after the prefix. An address or a directory needs the line as it was `typed`.
    fn from_words(lower: &[&str], typed: &str) -> Option<Self> {
        let arguments = || {
            let typed = arguments::split(typed);
            let is_verb = |word: &&str| words(&word.to_lowercase()) == lower[..1];
            Arguments::parse(&typed[typed.iter().position(is_verb)? + 1..])
        };
        let selection = || arguments().filter(|all| all.flags.is_empty()).map(|all| all.selection);
        match lower {
            ["approve", codes @ ..] if !codes.is_empty() && codes.iter().all(is_code) => {
                Some(Self::Approve(codes.iter().map(|code| (*code).to_owned()).collect()))
            }
            ["help"] => Some(Self::Help),
            ["plan", ..] => {
                arguments().map(|Arguments { selection, flags }| Self::Plan { selection, flags })
            }
            ["apply", rest @ ..] => {
                let mut selection = selection()?;
                let fingerprint =
                    rest.first().filter(|word| is_code(word)).map(|code| (*code).to_owned());
                selection.names.retain(|name| Some(name) != fingerprint.as_ref());
                Some(Self::Apply { fingerprint, selection })
            }
            ["unlock", ..] => selection().map(Self::Unlock),
            _ => None,
        }
    }
}

/// Whether a word of a command stands for this name. A command has lost its letter case, and the
/// characters at a word's ends that could be Markdown.
pub fn means(word: &str, name: &str) -> bool {
    word == name || words(&name.to_lowercase()) == words(&word.to_lowercase())
}

fn is_invisible(c: char) -> bool {
    is_hidden(c) || matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}')
}

fn is_code(word: &&str) -> bool {
    word.len() == CODE_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn attempts_a_command(words: &[&str]) -> bool {
    fn letters<'w>(word: &&'w str) -> &'w str {
        word.trim_matches(|c: char| !c.is_alphanumeric())
    }
    let bare: Vec<_> = words.iter().map(letters).collect();
    bare.iter().enumerate().any(|(at, name)| {
        let rest = &bare[at + 1..];
        let is_our_name = name.len() < 12 && strsim::damerau_levenshtein(name, "plangate") <= 1;
        let is_called =
            words[at].split(name).next().is_some_and(|lead| lead.ends_with(['/', '\\', '@']));
        let has_verb = rest.first().is_some_and(|verb| VERBS.contains(verb));
        // With words after it, a bare `plangate plan` is the start of a sentence.
        let is_command = match rest {
            ["approve" | "apply", code, ..] => is_code(code),
            _ => matches!(rest, ["plan" | "apply" | "unlock" | "help"]),
        };
        let is_whole_line = bare[..at].iter().all(|word| word.is_empty()) && is_command;
        let is_approval = name.ends_with("approve") && rest.first().is_some_and(is_code);
        is_approval || (is_our_name && (is_whole_line || (is_called && (has_verb || at == 0))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "0123456789abcdef0123456789abcdef";

    fn parse(comment: &str) -> Option<Command> {
        Command::parse(&comment.replace("CODE", CODE))
    }

    #[test]
    fn a_whole_command_on_the_first_line_counts_however_it_is_formatted() {
        for comment in [
            "/plangate approve CODE",
            "\r\n /Plangate  approve `CODE`\r\nSnapshot taken.",
            "`/plangate approve CODE`",
            "```/plangate approve CODE```",
            "**/plangate approve CODE**",
            "\u{200b}/plangate\u{a0}approve CODE\u{2060}.",
        ] {
            assert_eq!(parse(comment), Some(Command::Approve(vec![CODE.to_owned()])), "{comment}");
        }
        let two = Command::Approve(vec![CODE.to_owned(); 2]);
        assert_eq!(parse("/plangate approve CODE, CODE"), Some(two));
        let names = vec!["app:prod".to_owned(), "dev".to_owned()];
        let selection = Selection { names, ..Selection::default() };
        let plan = Command::Plan { selection: selection.clone(), flags: Vec::new() };
        assert_eq!(parse("/plangate plan `app:Prod`, dev"), Some(plan));
        for (comment, fingerprint) in [
            ("**/plangate Apply -p app:prod dev**", None),
            ("/plangate apply CODE app:prod dev.", Some(CODE)),
        ] {
            let apply = Command::Apply {
                fingerprint: fingerprint.map(str::to_owned),
                selection: selection.clone(),
            };
            assert_eq!(parse(comment), Some(apply));
        }
        assert_eq!(parse("/plangate unlock"), Some(Command::Unlock(Selection::default())));
        assert_eq!(parse("/plangate help"), Some(Command::Help));
    }

    #[test]
    fn anything_else_that_is_meant_for_plangate_is_mistyped() {
        for comment in [
            "/plangate",
            "/plangate aprove CODE",
            "/plangate approve",
            "/plangate approve 0123",
            "/plangate approve CODE not",
            "/plangate approve CODE?",
            "<!--\n/plangate approve CODE\n-->",
            "<!-- /plangate approve CODE -->",
            "```\n/plangate approve CODE\n```",
            "~~/plangate approve CODE~~",
            "> /plangate approve CODE",
            "LGTM /plangate approve CODE",
            "Do not /plangate approve CODE",
            "Looks fine.\n- /plangate plan",
            "/plangates approve CODE",
            "/\u{200b}plangate approve CODE",
            "/plangate-approve CODE",
            "/plangate: plan",
            "/plangate apply,prod",
            "/plangate apply .",
            "/plangate apply app -target=a.b",
            "/plangate plan app -destroy",
            "@plangate approve",
            "plangate plan",
            "/ plangate help",
        ] {
            assert_eq!(parse(comment), Some(Command::Mistyped), "{comment}");
        }
    }

    #[test]
    fn talk_about_plangate_is_no_command() {
        for comment in [
            "",
            "> /plangate approve CODE\n\nWhy is this needed?",
            "plangate plan fails on my machine",
            "I ran plangate plan",
            "plangate apply is slow",
            "See https://github.com/acme/plangate and .github/workflows/plangate.yml",
        ] {
            assert_eq!(parse(comment), None, "{comment}");
        }
    }
}
