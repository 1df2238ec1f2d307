//! Finds credentials by their form: private keys, the tokens of well-known services, and webhooks.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use super::words;

/// No credential below fits in a shorter text.
const SHORTEST: usize = 16;

/// Each entry is a list of literal texts, one of which every match contains, and a pattern. A pattern
/// is compiled only once one of its texts turns up. If the pattern has a group, only the group is
/// secret.
#[rustfmt::skip]
const FORMS: &[(&[&str], &str)] = &[
    // Private keys: with their frame, and as the bare start of PKCS #1, PKCS #8 or OpenSSH's format.
    (&["PRIVATE KEY"], r"-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-{4,5}(?:(?:[^-]|-[^-])*-{4,5} ?END [A-Z0-9 ]*-{4,5}|(?:[\w+/=\s]|\\+[nr])*)"),
    (&["IBAAK", "IBADANBgkq", "b3BlbnNzaC1rZXk"], r"(?:MII[\w+/]{3}IBA(?:AK|DANBgkq)|b3BlbnNzaC1rZXk)[\w+/]+(?:\s+[\w+/]{16,})*(?:\s+[\w+/]+=)?=*"),
    (&["PuTTY-User-Key"], r"Private-Lines: \d+\s+([\w+/=\s]+)\sPrivate-MAC"),
    (&["AGE-SECRET-KEY-"], r"AGE-SECRET-KEY-1\w{20,}"),
    // Password hashes from crypt(3).
    (&["$2a$", "$2b$", "$2y$", "$1$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"], r"\$(?:2[aby]|[156y]|apr1|argon2\w+)\$[\w./$=,+]{24,}"),
    // GitHub, GitLab, Bitbucket and Atlassian.
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (&["glpat-", "glrt-", "gldt-", "glptt-", "glcbt-", "gloas-", "glagent-"], r"gl(?:pat|rt|dt|ptt|cbt|oas|agent)-[\w-]{20,}(?:\.[\w-]+)*"),
    (&["ATATT", "ATBB", "ATCTT"], r"\bAT(?:ATT|BB|CTT)[\w=-]{28,}"),
    // AWS, Google, Azure, DigitalOcean, Databricks and Tailscale.
    (&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}[\s:,]+([A-Za-z0-9+/]{40})(?:[^\w+/]|$)"),
    (&["AIza", "ya29.", "GOCSPX-"], r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    (&["7Q~", "8Q~"], r"[\w~.-]{3}[78]Q~[\w~.-]{30,}"),
    (&["_v1_"], r"do[opr]_v1_\w{40,}"),
    (&["dapi"], r"\bdapi[0-9a-f]{32}"),
    (&["tskey-"], r"tskey-[\w-]{20,}"),
    // Vault, HCP Terraform, Doppler, 1Password and Pulumi.
    (&["hvs.", "hvb.", "hvr."], r"\bhv[sbr]\.[\w-]{24,}"),
    (&["vault ", "VAULT_"], r"(?:^|[^\w.])([sbr]\.[A-Za-z0-9]{24})\b"),
    (&[".atlasv1."], r"\w+\.atlasv1\.[\w=-]{20,}"),
    (&["dp.st.", "dp.pt.", "dp.sa.", "ops_eyJ", "pul-"], r"\b(?:dp\.(?:st|pt|sa)\.[\w.-]{30,}|ops_eyJ[\w+/=-]{30,}|pul-[0-9a-f]{40})"),
    // The token of a Cloudflare tunnel, and the gossip key of Consul and Nomad.
    (&["eyJhIjoi"], r"\beyJhIjoi[\w+/=-]{40,}"),
    (&["encrypt"], r#"\bencrypt\\?"? *[=:] *\\?"?([A-Za-z0-9+/]{22,}=+)"#),
    // Package registries.
    (&["npm_", "pypi-Ag", "dckr_", "rubygems_", "hf_"], r"\b(?:(?:npm|rubygems|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_[po]at_[\w-]{20,})"),
    // Stripe, Shopify, Square, SendGrid, OpenAI and Anthropic.
    (&["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (&["shpat_", "shpss_", "shpca_", "sq0atp-", "sq0csp-"], r"(?:shp(?:at|ss|ca)_|sq0(?:atp|csp)-)[\w-]{20,}"),
    (&["SG."], r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    (&["sk-"], r"\bsk-(?:(?:ant|proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    // Grafana, New Relic and Sentry.
    (&["glsa_", "glc_", "NRAK-", "sntrys_", "sntryu_"], r"\b(?:glsa_|glc_|NRAK-|sntry[su]_)[\w+/=]{24,}"),
    // Slack and Telegram, and the webhooks of chat and paging services.
    (&["xox", "xapp-"], r"\b(?:xox[abeprs]|xapp)-[\w-]{10,}"),
    (&[":AA"], r"\d{8,10}:AA[\w-]{30,}"),
    (&["hooks.slack.com/", "hooks.zapier.com/"], r"hooks\.(?:slack|zapier)\.com/\w+/([\w/-]{8,})"),
    (&["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/([\w/-]{8,})"),
    (&[".office.com/webhook"], r"\.office\.com/webhook\w*/([\w/@-]{8,})"),
    (&["pagerduty.com/"], r"events\.(?:eu\.)?pagerduty\.com/(?:integration|x-ere)/(\w{16,})"),
    (&["/hooks/", "/webhook/", "/webhooks/"], r"://[\w.:/-]+/(?:web)?hooks?/([A-Za-z0-9]{24,})"),
    (&["chat.googleapis.com", "azurewebsites.net", "maps.googleapis.com"], r"[?&](?:key|code)=([\w%=/+-]{16,})"),
    (&["?key=", "&key="], r"[?&]key=([A-Za-z0-9]{24,})"),
    (&["x-honeycomb-team"], r"x-honeycomb-team[=:] ?(\w{16,})"),
    (&["&sig=", "?sig="], r"[?&]sig=([\w%=/+-]+)"),
    // JSON web tokens, and the credentials of HTTP.
    (&["eyJ"], r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    (&["Bearer ", "bearer "], r"[Bb]earer +([\w.~+/=-]{8,})"),
    (&["Basic "], r"Basic +([A-Za-z0-9+/]{8,}=*)"),
    (&["uthorization"], r#"uthorization[\\"']*\s*[:=][\s\\"']*\w+ +([\w.~+/=-]{8,})"#),
    // Passwords that have no `:` or `=` after their name: in commands, netrc and SQL.
    (&["curl "], r#"\s(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"']+)"#),
    (&["mysql"], r#"\bmysql\w* (?:[^\n|;&]* )?-p["']?([^\s"']+)"#),
    (&[" login "], r#" login (?:[^\n|;&]* )?(?:-p|password) +["']?([^\s"']+)"#),
    (&["--password-stdin", "passwd --stdin"], r#"\b(?:echo|printf) +(?:-n +|["']?%s(?:\\n)?["']? +)?["']?([^\n|"']+?)["']? *\|[^\n|]*?(?:--password-stdin|passwd --stdin)"#),
    (&["net user ", "NET USER "], r#"(?i:\bnet user) +(?:"[^"\n]+"|\S+) +["']?([^\s"'/|>&][^\s"']*)"#),
    (&["sshpass "], r#"\bsshpass +-p *["']?([^\s"']+)"#),
    (&["redis-cli "], r#"\bredis-cli (?:[^\n|;&]*? )??-a +["']?([^\s"']+)"#),
    (&["sqlcmd "], r#"\bsqlcmd (?:[^\n|;&]*? )??-P *["']?([^\s"']+)"#),
    (&["jdbc:oracle:", "sqlplus ", "expdp ", "impdp "], r#"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp) +(?:-\w+ +)*["']?)\w+/([^\s"'@]+)"#),
    (&[".pgpass"], r#":(?:\d+|\*):[\w*-]+:[\w*-]+:([^\s"']+)"#),
    (&["ConvertTo-SecureString"], r#"ConvertTo-SecureString (?:-String )?["']([^"'\n]+)"#),
    (&["chpasswd"], r#"echo +["']?[\w.-]+:([^\s"']+)["']? *\| *(?:sudo )?chpasswd"#),
    (&["chpasswd <<"], r#"chpasswd <<< *["']?[\w.-]+:([^\s"']+)"#),
    (&["mongosh ", "mongo ", "mongodump ", "mongorestore "], r#"(?:^|[\n;&|] *|\bsudo )mongo\w* (?:[^\n|;&]*? )??-p +["']?([^\s"'-][^\s"']*)"#),
    (&["htpasswd -"], r#"\bhtpasswd +-[a-zA-Z]*b[a-zA-Z]* [^\n|;&>]* ["']?([^\s"'|;&>]+)"#),
    (&["rabbitmqctl "], r#"\brabbitmqctl +(?:add_user|change_password|authenticate_user) +\S+ +["']?([^\s"']+)"#),
    (&[" pass:"], r#"-pass\w* +["']?pass:([^\s"']+)"#),
    (&["storepass ", "keypass "], r#"-\w*(?:store|key)pass +["']?([^\s"']+)"#),
    (&["ldapadd ", "ldapmodify ", "ldapsearch ", "ldappasswd ", "ldapdelete "], r#"\bldap\w+ (?:[^\n|;&]*? )??-w +["']?([^\s"']+)"#),
    // A file's name says what is written into it.
    (&["\" >", "' >"], r#"\becho +(?:-n +)?["']([^\s"'=]{6,}=*)["'] *> *\S*(?i:password|secret|token)(?:\.txt)?(?:[\s;]|$)"#),
    (&["@tcp(", "@unix("], r#"\w:([^\s"']+)@(?:tcp|unix)\("#),
    (&["PASSWORD '", "password '", " BY '", " by '"], r"(?i:password|identified (?:with \w+ )?by) '([^'\n]+)'"),
];

/// A search for all the literal texts, and the index into [`FORMS`] of each text.
static HINTS: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
    let hints = FORMS.iter().enumerate();
    let (hints, forms): (Vec<&str>, _) =
        hints.flat_map(|(form, (hints, _))| hints.iter().map(move |hint| (*hint, form))).unzip();
    (AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(hints).ok(), forms)
});

fn pattern(form: usize) -> Option<&'static Regex> {
    static COMPILED: [OnceLock<Option<Regex>>; FORMS.len()] =
        [const { OnceLock::new() }; FORMS.len()];
    COMPILED[form]
        .get_or_init(|| RegexBuilder::new(FORMS[form].1).unicode(false).build().ok())
        .as_ref()
}

/// The ranges of the credentials. They are in no order, and may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let (search, forms) = &*HINTS;
    let (mut found, mut tried) = (Vec::new(), [false; FORMS.len()]);
    for hint in search.iter().flat_map(|search| search.find_overlapping_iter(text)) {
        let form = forms[hint.pattern()];
        if std::mem::replace(&mut tried[form], true) {
            continue;
        }
        for groups in pattern(form).iter().flat_map(|form| form.captures_iter(text.as_bytes())) {
            let secret = groups.get(1).unwrap_or(groups.get_match()).range();
            let secret =
                text.floor_char_boundary(secret.start)..text.ceil_char_boundary(secret.end);
            // "Basic authentication" is prose.
            let is_prose = matches!(FORMS[form].0[0], "Bearer " | "Basic ")
                && words::is_wordy(&text[secret.clone()]);
            // A pattern stops at the first space, which may be inside an expression.
            let is_reference = words::stands_for_no_secret(&text[secret.clone()])
                || words::expression_length(&text[secret.start..])
                    .is_some_and(|length| length > secret.len());
            if !is_prose && !is_reference {
                found.push(secret);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert!(HINTS.0.is_some());
        (0..FORMS.len()).for_each(|form| assert!(pattern(form).is_some(), "{}", FORMS[form].1));
    }
}
