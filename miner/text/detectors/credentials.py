"""Passwords, API keys and tokens, in the forms they take in code and configuration."""

import re
from functools import lru_cache

from miner.text.detectors.detector import UNSPACED, Detector, Span, any_of, whole_detail
from miner.text.detectors.harmless import is_digest, is_harmless_login, is_harmless_value

_PASSWORD = (
    r"(?i:pass(?:wor[dt]|wd|phrase|code)|pwd|[_-]pass|m[aậẬ]t kh[aẩẨ]u|"
    r"kennwort|mot de passe ?|contrase[nñ]a|senha|wachtwoord|l[oö]senord|has[lłŁ]o|"
    r"[sşŞ]ifrem?|kata sandi)"
)
_FOREIGN_NAME = "(?:{})".format(
    any_of(
        "密码, 密碼, 口令, 密钥, 密鑰, 秘钥, 金鑰, 令牌, パスワード, 暗証番号, APIキー, トークン, "
        "비밀번호, 비번, 암호, 토큰, รหัสผ่าน, пароль, Пароль, токен, Токен, पासवर्ड, "
        "كلمة المرور, كلمة السر, رمز عبور, סיסמה, ПАРОЛЬ, κωδικός, 验证码, 驗證碼"
    )
)
_TOKEN = (
    r"(?i:token|secret|credentials?|"
    r"(?:api|access|account|app|auth|encryption|licen[sc]e|master|private|secret|signing)[ _-]?key)"
)
_NAME = f"(?:{_PASSWORD}|{_TOKEN})"
_IS = "(?:is|là|ist|est|es|é)"
_VARIABLE = "(?:_KEY|(?:_KEY|PASSWORD|SECRET|TOKEN)_[A-Z0-9_]{1,20})"
_ASSIGN = r"""\\?["'`*]{0,2}[ \t]{0,8}[:=：＝]"""
# A quoted value, or one that runs to a space or a URL's next parameter, without end punctuation.
_VALUE = (
    r"""(?:\\?"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|“([^”\n]{1,200})”"""
    r"""|["']?((?:(?!&\w{1,40}=)\S)*[^\s.,;:)}"'`&]))"""
)
_ASCII_VALUE = r"""["'`]?([!-~]*(?![.,;:)}"'`])[!-~])"""
_OPENS_VALUE = r"(?=[^\s,;)}])"
_QUERY_SECRET = r"[?&](?i:key|auth|sig|signature|x-amz-signature|jwt|session_?id)="
_MYSQL = "(?:mysql|mariadb)"
_PEM_START = "-----BEGIN [A-Z0-9 ]{1,40}-----"

# A vendor's prefix, and the rest of its keys.
_VENDOR_KEYS = (
    ("sk-(?:ant|proj|svcacct|admin|or)-", r"[\w-]{8,}"),  # Anthropic, OpenAI, OpenRouter
    ("sk-[A-Za-z0-9]{16}", r"[\w-]*"),
    ("[sr]k_(?:live|test)_|pk_live_|whsec_", r"\w{10,}"),  # Stripe
    ("gh[pousr]_|github_pat_", r"\w{16,}"),
    ("glpat-|glrt-|gldt-", r"[\w-]{16,}"),  # GitLab
    ("xox[abeprs]-|xapp-", r"[\w-]{10,}"),  # Slack
    ("(?:AKIA|ASIA)[A-Z0-9]{16}", r"\w*"),  # AWS
    (r"AIza|ya29\.|GOCSPX-", r"[\w-]{20,}"),  # Google
    (r"SG\.", r"[\w-]{16,64}\.[\w-]{16,}"),  # SendGrid
    ("pypi-AgE", r"[\w-]{20,}"),
    ("npm_|hf_|gsk_|xai-|r8_|pplx-|shp(?:at|ss|ca)_|do[opr]_v1_|lin_api_", "[A-Za-z0-9]{20,}"),
)

_MIN_RANDOM_LENGTH = 24
_LONG_RUN = f"[A-Za-z0-9+/_-]{{{_MIN_RANDOM_LENGTH}}}"
_IDENTIFIER = re.compile(
    r"(?i)(?<![a-z0-9])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{7,31})(?![a-z0-9])"  # a git commit
)
_CHUNK = re.compile("[A-Za-z0-9]+")
_SYLLABLE = re.compile("[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def _unless_prose(match: re.Match[str]) -> Span | None:
    """Skip prose such as `the secret: write it down`: a plain word followed by more words."""
    start, end = match.span(match.lastindex or 0)
    before, value = match.string[match.start() : start], match.string[start:end]
    is_prose = (
        before.endswith(": ")
        and value.isalpha()
        and len(value) < 16
        and re.fullmatch(r" [^\W\d]", match.string[end : end + 2])
    )
    return None if is_prose else (start, end)


def _unless_word(match: re.Match[str]) -> Span | None:
    """Require a digit or a symbol, to mask `password is hunter2` but not `password is expired`."""
    value = match[match.lastindex or 0]
    has_symbol = re.search(r"[0-9@#$%^*+=]|[!_]\w", value)
    return whole_detail(match) if len(value) >= 6 and has_symbol else None


def _if_keylike(match: re.Match[str]) -> Span | None:
    """Require a value that looks like a key: `SORT_KEY=name` and `JIRA_KEY=TASK-007` do not."""
    chunks = _CHUNK.findall(match[match.lastindex or 0])
    is_keylike = any(len(c) >= 8 and not c.isalpha() and not c.isdigit() for c in chunks)
    return whole_detail(match) if is_keylike else None


def _if_bearer_token(match: re.Match[str]) -> Span | None:
    is_long = len(match[1]) >= 20 and "-" not in match[1]
    return match.span(1) if is_long else _unless_word(match)


def _if_random(match: re.Match[str]) -> Span | None:
    return match.span() if _has_random_part(match[0]) else None


@lru_cache(maxsize=4096)  # a pasted log repeats its paths, and a text is searched more than once
def _has_random_part(run: str) -> bool:
    text = _IDENTIFIER.sub("", run)
    # Check each path segment too: in a webhook URL, the other words would dilute the random one.
    return any(map(_looks_random, {text, *text.split("/")}))


def _looks_random(text: str) -> bool:
    """Random text switches between uppercase, lowercase and digits far more often than names do."""
    if len(text) < _MIN_RANDOM_LENGTH:
        return False
    chunks = _CHUNK.findall(text)
    if any(len(c) >= _MIN_RANDOM_LENGTH and len(re.findall("[0-9]+", c)) >= 3 for c in chunks):
        return True
    if min(sum(map(str.isupper, text)), sum(map(str.islower, text))) < 0.15 * len(text):
        return False
    # Switches per character: about 0.45 in base64, and up to 0.3 in camelCase.
    changes = (len(_SYLLABLE.findall(text)) - len(chunks)) / len(text)
    return changes >= (0.25 if re.search("[0-9]", text) else 0.34)


# Credentials identified by their context or prefix. One that can contain another is listed first.
NAMED_CREDENTIALS = (
    # A block that was cut short is masked to the end of the phrase.
    Detector("KEY", rf"{_PEM_START}(?s:.)*?(?:-----END [A-Z0-9 ]{{1,40}}-----|\Z)", _PEM_START),
    Detector(
        "CREDENTIALS",
        # A password may hold a slash, but digits and a slash are a port and a path.
        r"://(?!\[)([^\s/?#:]*(?::(?:[^\s/]*|(?!\d+/)[^\s@]{1,200}))?)@(?=[\w\[])",
        "://[^/ ]*[:@]",
        unless=is_harmless_login,
    ),
    Detector(
        "CREDENTIALS",
        r"(?<!\S)(?:-u|--user)[ =][\"']?(?!\d+:\d+\b)([^\s:\"']{1,64}:[^\s\"']+)",
        "-u(?:ser)?[ =]",
        unless=is_harmless_login,
    ),
    Detector("TOKEN", r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*", "eyJ"),  # a JWT
    Detector(
        "TOKEN",
        r"(?i:authorization[\"']?: ?[\"']?(?:bearer|basic|token)) {1,8}([\w.~+/-]*[\w~+/-]=*)",
        "(?i:authorization[\"']?:)",
        unless=is_harmless_value,
    ),
    Detector(
        "TOKEN",
        r"\b(?i:bearer) {1,8}([\w.~+/-]*[\w~+/-]=*)",
        "(?i:bearer )",
        _if_bearer_token,
        unless=is_harmless_value,
    ),
    Detector(
        "KEY",
        "(?<![A-Za-z0-9])(?:" + "|".join(f"(?:{a}){b}" for a, b in _VENDOR_KEYS) + ")",
        "|".join(prefix for prefix, _ in _VENDOR_KEYS),
    ),
    Detector(
        "SECRET",
        rf"{_PASSWORD}{_ASSIGN}[=>]?[ \t]{{0,8}}{_OPENS_VALUE}{_VALUE}",
        _PASSWORD + _ASSIGN,
        unless=is_harmless_value,
    ),
    Detector(
        "SECRET",
        rf"{_TOKEN}{_ASSIGN}[=>]?[ \t]{{0,8}}{_OPENS_VALUE}{_VALUE}",
        _TOKEN + _ASSIGN,
        _unless_prose,
        unless=is_harmless_value,
    ),
    Detector(
        "SECRET",
        rf"{_VARIABLE}{_ASSIGN}[ \t]{{0,8}}{_OPENS_VALUE}{_VALUE}",
        _VARIABLE + _ASSIGN,
        _if_keylike,
    ),
    Detector(
        "SECRET", rf"{_TOKEN} ([A-Za-z0-9]{{8}}[\w-]*)", f"{_TOKEN} [A-Za-z0-9]{{8}}", _if_keylike
    ),
    Detector(
        "SECRET",
        rf"{_MYSQL}\w{{0,9}}(?: [^\s|;&]{{1,80}}){{0,8}}? -p(?! ){_VALUE}",
        _MYSQL,
        unless=is_harmless_value,
    ),
    Detector("SECRET", _QUERY_SECRET + _VALUE, _QUERY_SECRET, unless=is_harmless_value),
    Detector(
        "SECRET",
        rf"--[a-z-]{{0,20}}{_NAME} (?!-){_VALUE}",
        f"--[a-z-]{{0,20}}{_NAME} ",
        unless=is_harmless_value,
    ),
    Detector(
        "SECRET",
        f"{_NAME} {_IS}:? {_VALUE}",
        f"{_NAME} {_IS}",
        _unless_word,
        unless=is_harmless_value,
    ),
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}{_ASSIGN}[ \u3000「“]{{0,8}}"
        rf"(?:{_ASCII_VALUE}|([^\s{UNSPACED}]{{1,200}}|[ぁ-ヿ]{{1,12}}[0-9][!-~]*))",
        _FOREIGN_NAME + _ASSIGN,
    ),
    # Directly after a word for "is", even a PIN or a plain word is masked.
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}(?:[是为為] ?(?=[!-~]{{4}})|[は는은]? ?(?=[0-9]{{4}})){_ASCII_VALUE}",
        _FOREIGN_NAME,
    ),
    # A few letters that mean "is" or "change to" may come between the name and the value.
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}[^!-~]{{0,12}}(?:[:-] ?)?{_ASCII_VALUE}",
        _FOREIGN_NAME,
        _unless_word,
    ),
    Detector(
        "SECRET",
        rf"{_NAME} ?[{UNSPACED}][^!-~]{{0,6}}(?:: ?)?{_ASCII_VALUE}",
        f"{_NAME} ?(?:[^ -~]|[？])",
        _unless_word,
    ),
    Detector(
        "SECRET",
        rf"{_PASSWORD} (?=[a-zA-Z@#$!_]{{1,30}}[0-9]){_VALUE}",
        f"{_PASSWORD} [a-zA-Z@#$!_]{{1,30}}[0-9]",
        _unless_word,
    ),
)

RANDOM_TOKEN = Detector(
    "TOKEN", _LONG_RUN + "[A-Za-z0-9+/_-]*={0,2}", _LONG_RUN, _if_random, unless=is_digest
)
