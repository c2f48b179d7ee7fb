"""Detectors of secrets and personal details: a pattern for each, and a check of what it found."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

Span = tuple[int, int]


def _whole_detail(match: re.Match[str]) -> Span | None:
    """The pattern's last group that matched, or else the whole match."""
    return match.span(match.lastindex or 0)


@dataclass(frozen=True, slots=True)
class Detector:
    kind: str  # names the mark: EMAIL gives [REDACTED-EMAIL]
    # Must take linear time: bound each repeat, or let it start only where its run starts.
    pattern: str
    # An RE2 regex. The pattern is tried only in the words that this touches, so it must be found
    # for every detail: at the start of the match, or later with no space between. Characters past
    # Latin-1 may stand only in a [class].
    hint: str
    # Picks what to mask in a match; None when it only looked like a detail.
    confirm: Callable[[re.Match[str]], Span | None] = _whole_detail
    flags: re.RegexFlag = re.ASCII


# Passwords, API keys and tokens.


def _any_of(words: str) -> str:
    """A regex for words of any script that is also fit for a hint."""
    return re.sub(r"[^\x00-\xff]", r"[\g<0>]", words).replace(", ", "|")


_PASSWORD = (
    r"(?i:pass(?:wor[dt]|wd|phrase|code)|pwd|[_-]pass|m[aậẬ]t kh[aẩẨ]u|"
    r"kennwort|mot de passe ?|contrase[nñ]a|senha|wachtwoord|l[oö]senord|has[lłŁ]o|"
    r"[sşŞ]ifrem?|kata sandi)"
)
_FOREIGN_NAME = "(?:{})".format(
    _any_of(
        "密码, 密碼, 口令, 密钥, 密鑰, 秘钥, 金鑰, 令牌, パスワード, 暗証番号, APIキー, トークン, "
        "비밀번호, 비번, 암호, 토큰, รหัสผ่าน, пароль, Пароль, токен, Токен, पासवर्ड, "
        "كلمة المرور, كلمة السر, رمز عبور, סיסמה, ПАРОЛЬ, κωδικός, 验证码, 驗證碼"
    )
)
# Chinese, Japanese, Korean and Thai run on into a detail without a space.
_UNSPACED = "\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af"
_TOKEN = (
    r"(?i:token|secret|credentials?|"
    r"(?:api|access|account|app|auth|encryption|licen[sc]e|master|private|secret|signing)[ _-]?key)"
)
_NAME = f"(?:{_PASSWORD}|{_TOKEN})"
_IS = "(?:is|là|ist|est|es|é)"
_VARIABLE = "(?:_KEY|(?:_KEY|PASSWORD|SECRET|TOKEN)_[A-Z0-9_]{1,20})"
_ASSIGN = r"""\\?["'`*]{0,2}[ \t]{0,8}[:=：＝]"""
# Quoted, or up to a space or a URL's next parameter, less the sentence's own punctuation.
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
    """Leave `the secret: write it down` alone: a plain word with more words after it."""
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
    """Tell `password is hunter2` from `password is expired`, by a digit or a sign."""
    value = match[match.lastindex or 0]
    has_sign = re.search(r"[0-9@#$%^*+=]|[!_]\w", value)
    return _whole_detail(match) if len(value) >= 6 and has_sign else None


def _if_keylike(match: re.Match[str]) -> Span | None:
    """For a weak label: `SORT_KEY=name` and `JIRA_KEY=TASK-007` hold no secret."""
    chunks = _CHUNK.findall(match[match.lastindex or 0])
    is_keylike = any(len(c) >= 8 and not c.isalpha() and not c.isdigit() for c in chunks)
    return _whole_detail(match) if is_keylike else None


def _if_bearer_token(match: re.Match[str]) -> Span | None:
    is_long = len(match[1]) >= 20 and "-" not in match[1]
    return match.span(1) if is_long else _unless_word(match)


def _if_random(match: re.Match[str]) -> Span | None:
    return match.span() if _has_random_part(match[0]) else None


@lru_cache(maxsize=4096)  # a pasted log repeats its paths, and a text is searched more than once
def _has_random_part(run: str) -> bool:
    text = _IDENTIFIER.sub("", run)
    # One random part, as in a webhook's address, would be diluted by the words around it.
    return any(map(_looks_random, {text, *text.split("/")}))


def _looks_random(text: str) -> bool:
    """Random text changes between capitals, small letters and digits far more than names do."""
    if len(text) < _MIN_RANDOM_LENGTH:
        return False
    chunks = _CHUNK.findall(text)
    if any(len(c) >= _MIN_RANDOM_LENGTH and len(re.findall("[0-9]+", c)) >= 3 for c in chunks):
        return True
    if min(sum(map(str.isupper, text)), sum(map(str.islower, text))) < 0.15 * len(text):
        return False
    # Changes a character: about 0.45 in base64, and up to 0.3 in camelCase.
    changes = (len(_SYLLABLE.findall(text)) - len(chunks)) / len(text)
    return changes >= (0.25 if re.search("[0-9]", text) else 0.34)


# Found by what stands around them or starts them; wider details come before those inside them.
NAMED_CREDENTIALS = (
    # A block that was cut short is masked to the end of the phrase.
    Detector("KEY", rf"{_PEM_START}(?s:.)*?(?:-----END [A-Z0-9 ]{{1,40}}-----|\Z)", _PEM_START),
    Detector(
        "CREDENTIALS",
        # A password may hold a slash, but digits and a slash are a port and a path.
        r"://(?!\[)([^\s/?#:]*(?::(?:[^\s/]*|(?!\d+/)[^\s@]{1,200}))?)@(?=[\w\[])",
        "://[^/ ]*[:@]",
    ),
    Detector(
        "CREDENTIALS",
        r"(?<!\S)(?:-u|--user)[ =][\"']?(?!\d+:\d+\b)([^\s:\"']{1,64}:[^\s\"']+)",
        "-u(?:ser)?[ =]",
    ),
    Detector("TOKEN", r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*", "eyJ"),  # a JWT
    Detector(
        "TOKEN",
        r"(?i:authorization[\"']?: ?[\"']?(?:bearer|basic|token)) {1,8}([\w.~+/-]*[\w~+/-]=*)",
        "(?i:authorization[\"']?:)",
    ),
    Detector(
        "TOKEN", r"\b(?i:bearer) {1,8}([\w.~+/-]*[\w~+/-]=*)", "(?i:bearer )", _if_bearer_token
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
    ),
    Detector(
        "SECRET",
        rf"{_TOKEN}{_ASSIGN}[=>]?[ \t]{{0,8}}{_OPENS_VALUE}{_VALUE}",
        _TOKEN + _ASSIGN,
        _unless_prose,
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
    Detector("SECRET", rf"{_MYSQL}\w{{0,9}}(?: [^\s|;&]{{1,80}}){{0,8}}? -p(?! ){_VALUE}", _MYSQL),
    Detector("SECRET", _QUERY_SECRET + _VALUE, _QUERY_SECRET),
    Detector("SECRET", rf"--[a-z-]{{0,20}}{_NAME} (?!-){_VALUE}", f"--[a-z-]{{0,20}}{_NAME} "),
    Detector("SECRET", f"{_NAME} {_IS}:? {_VALUE}", f"{_NAME} {_IS}", _unless_word),
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}{_ASSIGN}[ \u3000「“]{{0,8}}"
        rf"(?:{_ASCII_VALUE}|([^\s{_UNSPACED}]{{1,200}}|[ぁ-ヿ]{{1,12}}[0-9][!-~]*))",
        _FOREIGN_NAME + _ASSIGN,
    ),
    # Straight after "is", even a PIN or a plain word.
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}(?:[是为為] ?(?=[!-~]{{4}})|[は는은]? ?(?=[0-9]{{4}})){_ASCII_VALUE}",
        _FOREIGN_NAME,
    ),
    # A few letters that mean "is" or "change to" may stand between the name and the value.
    Detector(
        "SECRET",
        rf"{_FOREIGN_NAME}[^!-~]{{0,12}}(?:[:-] ?)?{_ASCII_VALUE}",
        _FOREIGN_NAME,
        _unless_word,
    ),
    Detector(
        "SECRET",
        rf"{_NAME} ?[{_UNSPACED}][^!-~]{{0,6}}(?:: ?)?{_ASCII_VALUE}",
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

RANDOM_TOKEN = Detector("TOKEN", _LONG_RUN + "[A-Za-z0-9+/_-]*={0,2}", _LONG_RUN, _if_random)


# Emails, home folders, addresses, card and phone numbers.

# Whose national numbers, written with a leading 0, are recognised.
_NATIONAL_REGIONS = ("VN", "GB", "FR", "DE", "AU", "JP", "IN")
# And whose, with or without the 0, when letters of their script stand near.
_REGIONS_OF_SCRIPT = {
    "[\u3400-\u9fff]": ("CN", "TW"),
    "[\uac00-\ud7af]": ("KR",),
    "[\u0e00-\u0e7f]": ("TH",),
    "[\u0400-\u04ff]": ("RU", "UA"),
    "[\u0600-\u06ff]": ("SA", "EG", "AE"),
    "[\u0590-\u05ff]": ("IL",),
    "[\u0900-\u097f]": ("IN",),
}
_NEAR = 30

_SPACE = " \u00a0\u202f"  # numbers pasted from a page come with no-break spaces
_GAP = f"[{_SPACE}().\u2011\u2013-]"
_CARD_GAP = f"[{_SPACE}.-]"
# Digits joined to more letters or digits belong to an id, a version or an amount.
_STARTS_NUMBER = r"(?<!\w)(?<![A-Z0-9]-)(?<!\d[.,])"
_ENDS_NUMBER = r"(?!\w|[.-]\d|-[0-9a-f]{4})"
_DIGIT_GROUPS = rf"\d{{1,15}}(?:{_GAP}{{1,3}}\d{{1,12}}){{0,6}}"
NINE_DIGITS = f"[0-9](?:{_GAP}{{0,3}}[0-9]){{8}}"
_PHONE_WORD = (
    r"(?:(?i:phone|tel|mobile|cell|call|fax|sms|whatsapp|zalo|hotline|s[dđĐ]t|tho[aạẠ]i)"
    r"(?i: (?:me|us|number|no|is|at|on|là)){0,3}[:：. #]{1,3}"
    f"|(?:{_any_of('电话, 電話, 手机, 手機, 携帯, 전화')})[号號码碼番是为為は번호는:： ]{{0,5}})"
)
_DATE = re.compile(
    r"\d\d?[.-]\d\d?[.-](?:19|20)?\d\d\b(?![.-]\d)|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b"
)
_VERSION_WORD = re.compile(r"(?:version|release|build|section|\bver|==)[:. ]{0,2}$")
_ENDS_HERE = re.compile(_ENDS_NUMBER, re.ASCII)
_RUN_ON_EMAIL = re.compile(
    rf"(?:[^@]*[{_UNSPACED}])?([^@{_UNSPACED}]+@[^{_UNSPACED}]+(?<!\.))(?:[{_UNSPACED}].*)?"
)
_FOLDER_NAME = r"[\w'’.@-]{0,63}\w"
_FULL_NAME = f"{_FOLDER_NAME}(?: (?![a-z]){_FOLDER_NAME}){{1,3}}"
_HOME = r"/(?:home|Users)/"
# Named one by one, since `src/pages/home/index` is nobody's home.
_MOUNT = r"/(?:data|mnt|net|nfs|scratch|srv|Volumes)(?:/[\w.-]{1,40}){0,2}?"
_WINDOWS_HOME = r"(?::[\\/]{1,2}|\\)[Uu](?:sers|SERS)[\\/]{1,2}"


def _without_words_run_on(match: re.Match[str]) -> Span:
    address = _RUN_ON_EMAIL.fullmatch(match[0])
    start, end = address.span(1) if address else (0, len(match[0]))
    return match.start() + start, match.start() + end


def _unless_version(match: re.Match[str]) -> Span | None:
    is_version = _VERSION_WORD.search(
        match.string[max(0, match.start() - 10) : match.start()].lower()
    )
    return match.span() if not is_version and _is_address(match[0]) else None


def _if_ipv6(match: re.Match[str]) -> Span | None:
    text = match[0].rstrip(".")
    for address in (text, text.removesuffix(":")):
        # Code has valid addresses too: `Face::add`, `items[1::2]`.
        is_code = not (re.search("[0-9]", address) and re.search(r"\w{3}|^::1$", address))
        if not is_code and _is_address(address):
            return match.start(), match.start() + len(address)
    return None


@lru_cache(maxsize=4096)
def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _if_card(match: re.Match[str]) -> Span | None:
    for digits, end in _digit_readings(match):
        is_round_amount = len(digits) == 13 and digits.endswith("000")
        if 13 <= len(digits) <= 19 and not is_round_amount and _passes_luhn(digits):
            return match.start(1), end
    return None


def _passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _if_international(match: re.Match[str]) -> Span | None:
    readings = [(digits, end) for digits, end in _digit_readings(match) if 8 <= len(digits) <= 17]
    ends = [end for digits, end in readings if _is_phone("+" + digits.removeprefix("00"))]
    is_amount = re.fullmatch(r"\+\d{1,3}(?:[. ]\d{3})*[. ]000", match[1])
    if not ends and "+" in match[1] and not is_amount:
        # After a plus the right length is enough: the library's ranges lag behind new numbers.
        ends = [end for digits, end in readings if _is_phone("+" + digits, by_length=True)]
    return (match.start(1), ends[0]) if ends else None


def _if_of_nearby_script(match: re.Match[str]) -> Span | None:
    near = match.string[max(0, match.start() - _NEAR) : match.end(1) + _NEAR]
    if near.isascii() or match[1].endswith("000"):  # a round amount
        return None
    scripts = (script for script in _REGIONS_OF_SCRIPT if re.search(script, near))
    return _if_national(match, [region for s in scripts for region in _REGIONS_OF_SCRIPT[s]])


def _if_national(match: re.Match[str], regions: Sequence[str] = _NATIONAL_REGIONS) -> Span | None:
    if _DATE.match(match[1]):
        return None
    for digits, end in _digit_readings(match):
        if 10 <= len(digits) <= 12 and any(_is_phone(digits, r) for r in regions):
            return match.start(1), end
    return None


@lru_cache(maxsize=4096)
def _is_phone(digits: str, region: str | None = None, *, by_length: bool = False) -> bool:
    import phonenumbers

    try:
        number = phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return False
    if by_length:
        return phonenumbers.is_possible_number(number)
    return phonenumbers.is_valid_number(number)


def _if_phone_length(match: re.Match[str]) -> Span | None:
    if _DATE.match(match[1]):
        return None
    ends = (end for digits, end in _digit_readings(match) if 7 <= len(digits) <= 15)
    return next(((match.start(1), end) for end in ends), None)


def _digit_readings(match: re.Match[str]) -> Iterator[tuple[str, int]]:
    """The digits and their end, longest first: the last groups may be another number."""
    groups = list(re.finditer("[0-9]+", match[1]))
    while groups:
        end = match.start(1) + groups[-1].end()
        if _ENDS_HERE.match(match.string, end):
            yield "".join(group[0] for group in groups), end
        groups.pop()


# Numbers are matched in a lookahead, so that one false start does not hide the number after it.
PERSONAL_DETAILS = (
    Detector(
        "USER",
        rf"(?:(?<![A-Za-z0-9_.])(?:{_MOUNT})?|(?<=/[a-z])|(?<=/var)|(?<=/usr)|(?<=/export))"
        rf"{_HOME}((?<=Users/){_FULL_NAME}(?=/)|{_FOLDER_NAME})",
        _HOME,
        flags=re.UNICODE,
    ),
    # Agents name a project's folder after its path.
    Detector("USER", r"[/\\]-(?:home|Users)-(\w{1,64})", "-(?:home|Users)-", flags=re.UNICODE),
    Detector(
        "USER",
        rf"\\wsl(?:\$|\.localhost)\\{{1,2}}[\w.-]{{1,40}}\\{{1,2}}home\\{{1,2}}({_FOLDER_NAME})",
        r"\\home\\",
        flags=re.UNICODE,
    ),
    Detector(
        "USER",
        rf"{_WINDOWS_HOME}({_FOLDER_NAME}(?:(?: {_FOLDER_NAME}){{1,3}}(?=\\))?)",
        _WINDOWS_HOME,
        flags=re.UNICODE,
    ),
    Detector(
        "EMAIL",
        # Not `skill@1.0`, `logo@2x.png` or a git remote.
        r"(?<![\w.%+-])(?!git@)[\w.%+-]++(?:['’][\w.%+-]++)?(?<!')@(?!\dx\.)"
        r"(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}",
        "[^ ]@[^ ]",
        _without_words_run_on,
        flags=re.UNICODE,
    ),
    Detector(
        "EMAIL",
        r"(?<![\w.%+-])[\w.%+-]{1,64}%40(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}",  # in a URL
        "%40",
    ),
    Detector(
        "IP",
        r"(?<![\w.])(?i:(?=[0-9a-f]{0,4}:[0-9a-f]{0,4}:)[0-9a-f:.]{3,46}+)(?!\w)",
        "::|(?::[0-9A-Fa-f]{1,4}){5}",
        _if_ipv6,
    ),
    Detector(
        "IP",
        r"(?<![A-Za-z0-9])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d)",
        r"[0-9](?:\.[0-9]{1,3}){3}",
        _unless_version,
    ),
    Detector(
        "CARD",
        # No card starts with 1, as timestamps do.
        rf"{_STARTS_NUMBER}(?=([2-69]\d{{3}}(?:\d{{9,15}}"
        rf"|{_CARD_GAP}\d{{4,6}}{_CARD_GAP}\d{{4,5}}(?:{_CARD_GAP}\d{{1,4}}){{0,2}})))",
        f"[2-69][0-9]{{3}}(?:[0-9]{{9}}|{_CARD_GAP}[0-9]{{4,6}}{_CARD_GAP}[0-9]{{4}})",
        _if_card,
    ),
    Detector(
        "PHONE",
        rf"(?<![\d+])(?=(\(?\+ ?\(?{_DIGIT_GROUPS}))",
        rf"\+ ?\(?[0-9](?:{_GAP}{{0,3}}[0-9]){{7}}",
        _if_international,
    ),
    Detector(
        "PHONE",
        rf"{_STARTS_NUMBER}(?=(00[1-9]{_GAP}?{_DIGIT_GROUPS}|84[35789]\d{{8}}))",
        f"00[1-9](?:{_GAP}{{0,3}}[0-9]){{5}}|84[0-9]{{9}}",
        _if_international,
    ),
    Detector(
        "PHONE",
        # North America, by shape alone. Ten bare digits may be an order, but a leak costs more.
        rf"{_STARTS_NUMBER}(?:1[ .-])?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP}?)"
        rf"\d{{3}}{_GAP}?\d{{4}}{_ENDS_NUMBER}",
        rf"(?:1[ .-])?\(?[2-9][0-9]{{2}}\)?{_GAP}?[0-9]{{3}}{_GAP}?[0-9]{{4}}",
    ),
    Detector(
        "PHONE",
        rf"{_STARTS_NUMBER}(?=(\(?0(?=[1-9]){_DIGIT_GROUPS}))",
        f"0[1-9](?:{_GAP}{{0,3}}[0-9]){{8}}",
        _if_national,
    ),
    Detector("PHONE", rf"{_STARTS_NUMBER}(?=({_DIGIT_GROUPS}))", NINE_DIGITS, _if_of_nearby_script),
    Detector(
        "PHONE",
        rf"(?:(?<![A-Za-z])|(?<=tele)){_PHONE_WORD}(\(?{_DIGIT_GROUPS})",
        rf"{_PHONE_WORD}\(?[0-9]",
        _if_phone_length,
    ),
)

DETECTORS = (*NAMED_CREDENTIALS, *PERSONAL_DETAILS, RANDOM_TOKEN)
