"""Emails, home folders, IP addresses, card and phone numbers."""

import ipaddress
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from miner.text.detectors.detector import UNSPACED, Detector, Span, any_of
from miner.text.detectors.harmless import (
    is_generic_account,
    is_generic_address,
    is_impersonal_number,
)

# The regions whose national phone numbers, written with a leading 0, are recognised.
_NATIONAL_REGIONS = ("VN", "GB", "FR", "DE", "AU", "JP", "IN")
# The regions whose numbers, with or without the 0, are recognised when their script is nearby.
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
    f"|(?:{any_of('电话, 電話, 手机, 手機, 携帯, 전화')})[号號码碼番是为為は번호는:： ]{{0,5}})"
)
_DATE = re.compile(
    r"\d\d?[.-]\d\d?[.-](?:19|20)?\d\d\b(?![.-]\d)|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b"
)
_VERSION_WORD = re.compile(r"(?:version|release|build|section|\bver|==)[:. ]{0,2}$")
_ENDS_HERE = re.compile(_ENDS_NUMBER, re.ASCII)
_EMAIL_IN_UNSPACED_TEXT = re.compile(
    rf"(?:[^@]*[{UNSPACED}])?([^@{UNSPACED}]+@[^{UNSPACED}]+(?<!\.))(?:[{UNSPACED}].*)?"
)
_FOLDER_NAME = r"[\w'’.@-]{0,63}\w"
_FULL_NAME = f"{_FOLDER_NAME}(?: (?![a-z]){_FOLDER_NAME}){{1,3}}"
_HOME = r"/(?:home|Users)/"
# Mount points are listed explicitly, since `src/pages/home/index` is not a home folder.
_MOUNT = r"/(?:data|mnt|net|nfs|scratch|srv|Volumes)(?:/[\w.-]{1,40}){0,2}?"
_WINDOWS_HOME = r"(?::[\\/]{1,2}|\\)[Uu](?:sers|SERS)[\\/]{1,2}"


def _without_adjoining_words(match: re.Match[str]) -> Span:
    address = _EMAIL_IN_UNSPACED_TEXT.fullmatch(match[0])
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
    for digits, end in _possible_numbers(match):
        is_round_amount = len(digits) == 13 and digits.endswith("000")
        if 13 <= len(digits) <= 19 and not is_round_amount and _passes_luhn(digits):
            return match.start(1), end
    return None


def _passes_luhn(digits: str) -> bool:
    from stdnum import luhn

    return luhn.is_valid(digits)


def _if_international(match: re.Match[str]) -> Span | None:
    numbers = [(digits, end) for digits, end in _possible_numbers(match) if 8 <= len(digits) <= 17]
    ends = [end for digits, end in numbers if _is_phone("+" + digits.removeprefix("00"))]
    is_amount = re.fullmatch(r"\+\d{1,3}(?:[. ]\d{3})*[. ]000", match[1])
    if not ends and "+" in match[1] and not is_amount:
        # After a plus, a valid length is enough: `phonenumbers` may not know the newest ranges.
        ends = [end for digits, end in numbers if _is_phone("+" + digits, by_length=True)]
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
    for digits, end in _possible_numbers(match):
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
    ends = (end for digits, end in _possible_numbers(match) if 7 <= len(digits) <= 15)
    return next(((match.start(1), end) for end in ends), None)


def _possible_numbers(match: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Each possible number in the match, as its digits and its end offset, longest first.

    Shorter ones are tried because the last groups of digits may belong to another number.
    """
    groups = list(re.finditer("[0-9]+", match[1]))
    while groups:
        end = match.start(1) + groups[-1].end()
        if _ENDS_HERE.match(match.string, end):
            yield "".join(group[0] for group in groups), end
        groups.pop()


# Agents name a project's folder after its path.
PROJECT_FOLDER = Detector(
    "USER",
    r"(?:[/\\]--?(?:mnt-[a-z]-|wsl-[\w-]{1,50}?-)?|(?<![A-Za-z0-9])[A-Za-z]--"
    r"|\.cursor[/\\]+projects[/\\]+(?:[A-Za-z]-)?)(?:home|Users)-(\w{1,64})",
    "(?:home|Users)-",
    flags=re.UNICODE,
    unless=is_generic_account,
)

# Numbers are matched in a lookahead, so that a rejected match does not consume the number after it.
CONTACTS = (
    Detector(
        "USER",
        rf"(?:(?<![A-Za-z0-9_.])(?:{_MOUNT})?|(?<=/[a-z])|(?<=/var)|(?<=/usr)|(?<=/export))"
        rf"{_HOME}((?<=Users/){_FULL_NAME}(?=/)|{_FOLDER_NAME})",
        _HOME,
        flags=re.UNICODE,
        unless=is_generic_account,
    ),
    PROJECT_FOLDER,
    Detector(
        "USER",
        rf"\\wsl(?:\$|\.localhost)\\{{1,2}}[\w.-]{{1,40}}\\{{1,2}}home\\{{1,2}}({_FOLDER_NAME})",
        r"\\home\\",
        flags=re.UNICODE,
        unless=is_generic_account,
    ),
    Detector(
        "USER",
        rf"{_WINDOWS_HOME}({_FOLDER_NAME}(?:(?: {_FOLDER_NAME}){{1,3}}(?=\\))?)",
        _WINDOWS_HOME,
        flags=re.UNICODE,
        unless=is_generic_account,
    ),
    Detector(
        "EMAIL",
        # Not `skill@1.0`, `logo@2x.png` or a git remote.
        r"(?<![\w.%+-])(?!git@)[\w.%+-]++(?:['’][\w.%+-]++)?(?<!')@(?!\dx\.)"
        r"(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}",
        "[^ ]@[^ ]",
        _without_adjoining_words,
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
        unless=is_generic_address,
    ),
    Detector(
        "IP",
        r"(?<![A-Za-z0-9])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d)",
        r"[0-9](?:\.[0-9]{1,3}){3}",
        _unless_version,
        unless=is_generic_address,
    ),
    Detector(
        "CARD",
        # No card starts with 1, as timestamps do.
        rf"{_STARTS_NUMBER}(?=([2-69]\d{{3}}(?:\d{{9,15}}"
        rf"|{_CARD_GAP}\d{{4,6}}{_CARD_GAP}\d{{4,5}}(?:{_CARD_GAP}\d{{1,4}}){{0,2}})))",
        f"[2-69][0-9]{{3}}(?:[0-9]{{9}}|{_CARD_GAP}[0-9]{{4,6}}{_CARD_GAP}[0-9]{{4}})",
        _if_card,
        unless=is_impersonal_number,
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
        unless=is_impersonal_number,
    ),
    Detector(
        "PHONE",
        # North America, by format alone. Ten bare digits may be an order number, but masking one
        # does less harm than leaking a phone number.
        rf"{_STARTS_NUMBER}(?:1[ .-])?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP}?)"
        rf"\d{{3}}{_GAP}?\d{{4}}{_ENDS_NUMBER}",
        rf"(?:1[ .-])?\(?[2-9][0-9]{{2}}\)?{_GAP}?[0-9]{{3}}{_GAP}?[0-9]{{4}}",
        unless=is_impersonal_number,
    ),
    Detector(
        "PHONE",
        rf"{_STARTS_NUMBER}(?=(\(?0(?=[1-9]){_DIGIT_GROUPS}))",
        f"0[1-9](?:{_GAP}{{0,3}}[0-9]){{8}}",
        _if_national,
        unless=is_impersonal_number,
    ),
    Detector(
        "PHONE",
        rf"{_STARTS_NUMBER}(?=({_DIGIT_GROUPS}))",
        NINE_DIGITS,
        _if_of_nearby_script,
        unless=is_impersonal_number,
    ),
    Detector(
        "PHONE",
        rf"(?:(?<![A-Za-z])|(?<=tele)){_PHONE_WORD}(\(?{_DIGIT_GROUPS})",
        rf"{_PHONE_WORD}\(?[0-9]",
        _if_phone_length,
    ),
)

_AT = r"(?: at | ?[(\[]at[)\]] ?)"
_DOT = r"(?: dot | ?[(\[]dot[)\]] ?)"
_SPELLED = (
    rf"(?:{_AT}[a-z-]{{2,30}}(?:{_DOT}[a-z]{{2,12}}){{1,3}}"
    r"| at (?:gmail|hotmail|outlook|yahoo|icloud)\.com"
    r"| ?[(\[]at[)\]] ?[a-z-]{2,30}\.[a-z.]{2,12})\b"
)
SPELLED_EMAIL = Detector(
    "EMAIL",
    rf"(?<![\w.+-])(?!(?:look|looking|is|are|it|me|us|site|docs) )"
    rf"[\w.+-]{{1,40}}(?:{_DOT}\w{{1,30}}){{0,2}}{_SPELLED}",
    rf"[^ ]+(?:{_DOT}[^ ]+)*{_SPELLED}",
    prefilter=r"[ (\[]dot[ )\]]|[(\[]at[)\]]| at (?:gmail|hotmail|outlook|yahoo|icloud)",
)
