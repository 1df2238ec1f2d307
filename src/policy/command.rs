//! The commands that a comment can give.

const PREFIX: &str = "/plangate";
const CODE_DIGITS: usize = 32;

pub const HELP: &str = "To approve, post a new comment whose first line is `/plangate approve CODE`, with the \
    whole code from plangate's comment. Several codes may follow each other. `/plangate plan` plans again, and on a \
    merged pull request `/plangate apply FINGERPRINT` applies that plan.";

#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    Approve(Vec<String>),
    Plan,
    /// With a recovery plan's fingerprint.
    Apply(String),
    Mistyped,
}

impl Command {
    /// Only the first line commands, so that a quoted, hidden or fenced command approves nothing.
    pub fn parse(comment: &str) -> Option<Self> {
        let mut lines =
            comment.lines().map(|line| line.trim().to_lowercase()).filter(|line| !line.is_empty());
        let first = lines.next()?;
        let words: Vec<_> =
            first.split([' ', '\t', '\u{a0}', ',', '`']).filter(|word| !word.is_empty()).collect();
        let is_code = |word: &&str| {
            word.len() == CODE_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        match words[..] {
            [PREFIX, "approve", ref codes @ ..]
                if !codes.is_empty() && codes.iter().all(is_code) =>
            {
                Some(Self::Approve(codes.iter().map(|code| (*code).to_owned()).collect()))
            }
            [PREFIX, "plan"] => Some(Self::Plan),
            [PREFIX, "apply", fingerprint] if is_code(&fingerprint) => {
                Some(Self::Apply(fingerprint.to_owned()))
            }
            [PREFIX, ..] => Some(Self::Mistyped),
            _ => lines.any(|line| line.split(' ').next() == Some(PREFIX)).then_some(Self::Mistyped),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_command_on_the_first_line_approves() {
        let code = "0123456789abcdef".repeat(2);
        let parse = |comment: &str| Command::parse(&comment.replace("CODE", &code));
        for comment in [
            "/plangate approve CODE",
            "\r\n /Plangate  approve `CODE`\r\nSnapshot taken.",
            "`/plangate approve CODE`",
        ] {
            assert_eq!(parse(comment), Some(Command::Approve(vec![code.clone()])), "{comment}");
        }
        assert_eq!(
            parse("/plangate approve CODE, CODE"),
            Some(Command::Approve(vec![code.clone(); 2]))
        );
        for comment in [
            "/plangate",
            "/plangate aprove CODE",
            "/plangate approve",
            "/plangate approve 0123",
            "/plangate approve CODE not",
            "<!--\n/plangate approve CODE\n-->",
            "```\n/plangate approve CODE\n```",
        ] {
            assert_eq!(parse(comment), Some(Command::Mistyped), "{comment}");
        }
        for comment in [
            "",
            "> /plangate approve CODE",
            "Do not /plangate approve CODE",
            "/plangates approve CODE",
        ] {
            assert_eq!(parse(comment), None, "{comment}");
        }
    }
}
