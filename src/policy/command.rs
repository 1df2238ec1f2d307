//! The commands that a comment can give.

use crate::report::prose::is_hidden;

const PREFIX: &str = "/plangate";
const VERBS: [&str; 4] = ["approve", "plan", "apply", "help"];
const CODE_DIGITS: usize = 32;

pub const HELP: &str = "Post a new comment whose first line is one of these commands, and nothing else. \
    `/plangate approve CODE` approves a plan: copy the whole code from plangate's comment, or several codes with spaces between them. \
    `/plangate plan` plans again. On a merged pull request it makes a recovery plan, which `/plangate apply FINGERPRINT` applies. \
    There, both commands can be followed by the names of stacks or environments.";

#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    Approve(Vec<String>),
    /// Holds the names of stacks and environments, in lower case.
    Plan(Vec<String>),
    Apply {
        /// The fingerprint of a recovery plan.
        fingerprint: String,
        names: Vec<String>,
    },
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
            return Some(Self::from_words(rest).filter(|_| starts_a_run).unwrap_or(Self::Mistyped));
        }
        // A reply that quotes plangate's comment has its command in it, and is meant for people.
        let is_not_quoted = |words: &&Vec<&str>| lines.len() == 1 || !words[0].starts_with('>');
        lines
            .iter()
            .filter(is_not_quoted)
            .any(|words| attempts_a_command(words))
            .then_some(Self::Mistyped)
    }

    fn from_words(words: &[&str]) -> Option<Self> {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
        match words {
            ["approve", codes @ ..] if !codes.is_empty() && codes.iter().all(is_code) => {
                Some(Self::Approve(owned(codes)))
            }
            ["plan", names @ ..] => Some(Self::Plan(owned(names))),
            ["apply", code, names @ ..] if is_code(code) => {
                Some(Self::Apply { fingerprint: (*code).to_owned(), names: owned(names) })
            }
            ["help"] => Some(Self::Help),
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

/// The words of a line, without Markdown's emphasis and code marks, commas and final full stops.
fn words(line: &str) -> Vec<&str> {
    let words = line.split(|c: char| c.is_whitespace() || c == ',');
    let bare = words.map(|word| {
        // The line of a code fence must stay a line, or the command inside it would be the first.
        let is_fence = word.starts_with("```") && line.matches("```").count() == 1;
        if is_fence {
            word
        } else {
            word.trim_start_matches(['`', '*', '_']).trim_end_matches(['`', '*', '_', '.'])
        }
    });
    bare.filter(|word| !word.is_empty()).collect()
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
        let is_command = !matches!(rest, ["plan", _, ..]) && Command::from_words(rest).is_some();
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
        assert_eq!(parse("/plangate plan `app:Prod`, dev"), Some(Command::Plan(names)));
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
            "See https://github.com/acme/plangate and .github/workflows/plangate.yml",
        ] {
            assert_eq!(parse(comment), None, "{comment}");
        }
    }
}
