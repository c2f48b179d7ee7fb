"""Secrets in command-line options, and one-time or private tokens in links."""

import re

from miner.text.detectors.detector import Detector, Span, before
from miner.text.detectors.harmless import is_placeholder
from miner.text.detectors.words import is_everyday

_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|(?!-)([^\s"'`;|]{0,200}[^\s"'`;|,.)]))"""
_OTHER_ARGUMENTS = r"(?: (?!ssh |scp )[^\s|;&]{1,120}){0,14}?"
_LOGIN = r"(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|oc|cf|acr|uip|uipath) login"

# Pairs of commands and the option before their secret. Elsewhere `-p` is a port, path or project.
_OPTIONS = (
    ("sshpass", " -p ?"),
    (
        f"{_LOGIN}|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|rabbitmqadmin|"
        "couchbase-cli|beeline|influx|rdesktop|ncftp[a-z]*|wmic",
        " -p[ =]?",
    ),
    ("redis-cli|valkey-cli|keydb-cli|redis-benchmark", " (?:-a|(?i:auth)) "),
    ("sqlcmd|bcp|osql|isql|tsql|mosquitto_[ps]ub|ipmitool|unzip|zip|zipcloak", " -P ?"),
    ("ldap(?:search|add|modify|delete|whoami|passwd)|security add-[a-z]+-password", " -w ?"),
    ("7z[az]?|rar|unrar", " -h?p"),
    ("openssl", " (?:-k |-pass(?:in|out|word)? pass:)"),
    ("ssh-keygen", " -[NP] "),
    ("snmp[a-z]+", " -[cAX] "),
    ("mount", " -o [^ ]{0,100}pass="),
    ("keytool|jarsigner", " -new "),
    ("security (?:unlock|create)-keychain|signtool|psexec|PsExec|twine upload", " [-/]p "),
    ("useradd|usermod", " -p "),
    ("xfreerdp", " /p:"),
    ("smbclient|rpcclient", r" (?:-U ?|--user[ =])[\"']?[\w\\/.-]{1,60}%"),
    ("lftp", r" -u [\"']?[\w.-]{1,60},"),
    ("http|https|xh|ab", r" (?:-a|-A|--auth) [\"']?[\w.@-]{1,60}:"),
    ("htpasswd", r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3}(?: -\w)? (?:\S{0,80}[./]\S{1,80} )?[\w-]{1,40} "),
    ("rabbitmqctl", r" (?:add_user|change_password) \S{1,60} "),
    ("mysqladmin", " password "),
    ("net user", r" [\w.-]{1,40} (?!/)"),
    ("net use", r" /user:\S{1,60} (?!/)"),
    ("nmcli", r" (?:password|wifi-sec\.psk) "),
    ("wpa_passphrase", r" \S{1,60} "),
    ("vault", " (?:login|unseal) "),
    (
        "config set|configure set|secret set|setx",
        r" \S{0,60}(?i:password|token|secret|key|pass) (?:-b |--body )?",
    ),
)
# Options that hold a secret whatever the command.
_ANY_COMMAND = (
    r"(?:--(?:[a-z]+-){0,2}(?:pass|pw|pin|otp|psk|requirepass)[ =]|"
    r" -(?:(?:src|dest)?(?:store|key)pass|[Pp]assword|pw|pass) |"
    r"\b(?i:identified by|requirepass|masterauth) |ConvertTo-SecureString (?:-String )?|SSHPASS=)"
)
_ORACLE = r"\b(?:sqlplus|sqlldr|expdp|impdp|rman|sqlcl)\b"
_PIPED = r"\| ?(?:sudo -S|(?:sudo )?chpasswd|passwd --stdin|docker login|kinit)"

_ONE_TIME_PARAMETER = (
    r"[?&#;](?i:(?:[a-z]+[_-])?(?:code|otp|nonce|ticket|invite|invitation|reset|verify|verification|"
    r"confirm|confirmation|activation|magic|session|sid|pin|pass|pw|hmac|key|verifier)|"
    r"oobcode|authcode|resetcode|invitecode|resetkey|state|jsessionid|phpsessid|rlkey|samlresponse|tk)="
)
_ONE_TIME_PATH = (
    r"[/_-](?i:reset|forgot|recover|verif|confirm|activat|invit|magic|unsubscribe|token|otp|passwordless|"
    r"onetime|one-time|secret|join|accept|claim|redeem|unlock|signin|login|share|validat)"
)
_SHARED_LINK = (
    r"(?:discord\.gg|chat\.whatsapp\.com|hooks\.slack\.com/services|dropbox\.com/s|"
    r"wetransfer\.com/downloads)/|t\.me/\+"
)


def _argument(match: re.Match[str]) -> Span | None:
    """The option's value, unless it is a placeholder or the sentence only mentions the option."""
    group = match.lastindex or 0
    value = match[group]
    is_prose = group == 3 and (
        is_everyday(value) or value in ("flag", "option", "argument", "prompts")
    )
    if (is_prose and value not in ("admin", "secret")) or is_placeholder(value):
        return None
    return match.span(group)


def _echoed(match: re.Match[str]) -> Span | None:
    lead = before(match.string, match.start(), 100)
    echo = re.search(r"""echo (?:-n )?["']?([^\s"']+)["']? ?$""", lead)
    if not echo or is_placeholder(echo[1]):
        return None
    return match.start() - len(lead) + echo.start(1), match.start() - len(lead) + echo.end(1)


def _looks_generated(value: str) -> bool:
    """Whether the value looks random, unlike `SUMMER25`, `invalid_grant` or `step-2`."""
    chunks = re.findall("[A-Za-z0-9]+", value)
    changes = sum(len(re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", chunk)) - 1 for chunk in chunks)
    is_camel_case = re.fullmatch(r"[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*\d?", value)
    return len(value) >= 6 and changes >= 2 and not is_camel_case


def _one_time_parameter(match: re.Match[str]) -> Span | None:
    name, value = match[0].lower().partition("=")[0], match[1]
    if re.search("error|status|promo|coupon|discount|product|country|zip|post|lang|sort|ref", name):
        return None
    is_pin = re.search("otp|pin|pass|pw", name) and len(value) >= 4 and not is_placeholder(value)
    is_number = re.search("code|verif|confirm|reset", name) and re.fullmatch(r"\d{6,}", value)
    is_lettered = len(value) >= 8 and re.fullmatch(
        r"[a-z]{3,}\d{3,}|[A-Z0-9]{4}-[A-Z0-9]{4}", value
    )
    return match.span(1) if is_pin or is_number or is_lettered or _looks_generated(value) else None


def _one_time_path(match: re.Match[str]) -> Span | None:
    parts = [
        part
        for part in re.finditer("[^/]+", match[1])
        if _looks_generated(part[0]) or re.fullmatch(r"\d{6}", part[0])
    ]
    word = before(match.string, match.start(), 200).rpartition(" ")[2]
    is_link = re.search(r"://|\w\.[a-z]{2,}(?:/|$)|^(?:/\w+){0,3}$", word)
    is_code = re.search(r"git(?:hub|lab)\.com|^/(?:usr|tmp|var|opt|etc)", word)
    if not parts or not is_link or is_code or re.search(r"\.[a-z]{2,4}$", match[1]):
        return None
    return match.start(1) + parts[0].start(), match.start(1) + parts[-1].end()


COMMANDS = (
    *(
        Detector(
            "SECRET",
            rf"\b(?:{command})(?= ){_OTHER_ARGUMENTS}{option}{_ARGUMENT}",
            rf"\b(?:{command}) ",
            _argument,
        )
        for command, option in _OPTIONS
    ),
    Detector("SECRET", _ANY_COMMAND + _ARGUMENT, _ANY_COMMAND, _argument),
    Detector(
        "SECRET",
        rf"""{_ORACLE}(?: -?\w{{1,9}}){{0,2}} (?:userid=)?["']?\w{{1,30}}/([^\s@/]{{1,60}})""",
        _ORACLE,
    ),
    Detector("SECRET", _PIPED, _PIPED, _echoed),
    # The second half of an AWS key pair.
    Detector("SECRET", r"\[REDACTED-KEY\][ /:,]{1,3}([A-Za-z0-9+/]{40})\b", r"\[REDACTED-KEY\]"),
)

ONE_TIME_VALUES = (
    Detector(
        "TOKEN",
        _ONE_TIME_PARAMETER.replace("+", "{1,20}") + r"([\w%.~/+=-]{0,400}[\w=])",
        _ONE_TIME_PARAMETER,
        _one_time_parameter,
    ),
    Detector(
        "TOKEN",
        rf"{_ONE_TIME_PATH}[A-Za-z_.-]{{0,24}}(?:/|(?:/[a-z]{{0,20}})?[?#](?:[a-z]{{1,8}}=)?)"
        r"([\w%.~/=:-]{0,400}[\w=])",
        f"{_ONE_TIME_PATH}[A-Za-z_.-]*[/?#]",
        _one_time_path,
    ),
    Detector("TOKEN", rf"(?:{_SHARED_LINK})([\w/-]{{6,200}})", _SHARED_LINK),
)
