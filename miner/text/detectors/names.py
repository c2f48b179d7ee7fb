"""People's names, found by the words around them, such as "my name is" or a title."""

import re

from miner.text.detectors.detector import Detector, Span, after, any_of, before, moved
from miner.text.detectors.words import EDGE, LETTER, WORD, after_label, is_everyday, labels, words

# After these, even a lowercase name is masked.
_INTRODUCTIONS = """
    my name is, my name's, my names, the name is, the name's, surname is, last name is,
    first name is, booking name is, name should be, name should read, my name:, my full name is,
    my first name is, my last name is, my middle name is, my legal name is, my real name is,
    my new name is, my surname is, maiden name is, family name is, his name is, her name is,
    their name is, wife's name is, husband's name is, son's name is, daughter's name is,
    customer's name is, holder name is, name on the card is, name on the account is,
    name on card is, change my name to, update my name to, my name should be, i go by,
    under the name, me llamo, mi nombre es, mi nombre completo es, mi apellido es, meu nome é,
    me chamo, meu nome completo é, je m'appelle, mon nom est, mon prénom est, mein name ist,
    ich heiße, ich heisse, mein nachname ist, mi chiamo, il mio nome è, mijn naam is, ik heet,
    nazywam się, mam na imię, jag heter, jeg hedder, jeg heter, mitt namn är, nimeni on,
    jmenuji se, benim adım, ismim, nama saya, tôi tên, mình tên, em tên, tên tôi là,
    tên mình là, tên em là, tên của tôi là, họ tên:, họ và tên:, mera naam, ang pangalan ko ay,
    меня зовут, моё имя, мое имя, моя фамилия, мене звати, اسمي, मेरा नाम, שמי"""
# After these, a name must be capitalised.
_LABELS = """
    full name, first name, last name, surname, customer name, patient name, account name,
    holder name, employee name, contact name, passenger name, guest name, name on the card,
    name on the account, name on card, myself, spoke to, spoke with, talked to, cardholder,
    card holder, account holder, beneficiary, recipient, payee, attn, call me, my wife,
    my husband, my son, my daughter, my mother, my father, my mom, my mum, my dad, my brother,
    my sister, my partner, my friend, my colleague, my manager, my boss, regards, sincerely,
    in the name of, a nombre de, em nome de, au nom de, auf den namen, titular, kontoinhaber,
    nachname, vorname, apellido, họ tên, họ và tên, tên là, фио"""
# After these, a name must have two capitalised words.
_WEAK_LABELS = """
    i am, i'm, this is, it's, name, name's, named, cheers, booked under, client, guest,
    colleague, wife, husband, son, daughter, mother, father, patient, passenger, employee,
    thanks, thank you, best, reservation is under, booking is under, reserved under,
    customer, tenant, signed, signed by, on behalf of, dear, soy, sou, je suis, ich bin,
    hier ist, sono, ik ben, tôi là, mình là, em là, nombre, nome, nom, naam"""
_TITLES = "mr, mrs, ms, mx, dr, prof, herr, herrn, frau, mme, mlle, sra, srta, dra, dott, dott.ssa"
# These titles are also everyday words, so the name after them must be capitalised.
_WEAK_TITLES = """
    miss, mister, doctor, professor, sir, dame, rev., madam, madame, monsieur, mademoiselle,
    señor, señora, señorita, sr., doña, senhor, senhora, dona, signor, signora, sig., sig.ra,
    meneer, mevrouw, dhr., pani, bapak, ibu, shri, smt, ông, bà, chị, anh, господин, госпожа"""

_PARTICLES = words("al bin binti da das de del della den der di do dos du el la le ten van von zu")
# Capitalised words that are not people's names.
_THINGS = words("""
    access actions android angular apple aws azure builder chrome claude cloud code docker edge
    excel express github gitlab google graph inc java kubernetes linux llc ltd mac martens microsoft
    node office outlook paint pepper platform portal premium pro project python react robot seuss
    sharepoint slack sql strange studio success teams ubuntu visual who windows word world
""")
_BEFORE_A_THING = r"(?i)(?:\d ?|\b(?:the|an?|my|this|that|your|our|in|open|of) |[-_/.])$"
_NAMES_A_THING = (
    r"(?i)\b(?:file|app|class|project|product|branch|repo|table|column|folder|package|company|"
    r"service|display|job|step|process|queue|asset|skill|agent|workflow|team|plan|bank)[ _]$"
)
_OPENING = (
    r"""(?i)[\s:=,"'“«*–-]{0,5}(?:(?:is|es|é|est|ist|l[aà]|adalah|actually|now)[\s:"']+)?"""
    r"(?:(?:mr|mrs|ms|dr|prof)\.? ){0,2}"
)
_UNSPACED_NAMES = (
    (
        "我叫, 我的名字是, 我的名字叫, 姓名是, 姓名：, 姓名:, 我姓",
        "(?![什啥你他她了的错])([一-鿿]{2,3})",
    ),
    (
        "名前は, 氏名は, 氏名：",
        "([一-鿿ァ-ー]{1,8}(?:[ 　・][一-鿿ァ-ー]{1,8})?)(?=です|と|[、。]|$)",
    ),
    (
        "제 이름은, 내 이름은, 성함은, 이름:",
        "([가-힣]{2,4}?)(?=입니다|이에요|예요|이고|이야|인데|[,.]|$)",
    ),
    ("ผมชื่อ, ฉันชื่อ, หนูชื่อ", "([ก-๎]{2,20}(?: [ก-๎]{2,20})?)"),
)
_JAPANESE_INTRODUCTION = "[と][申][し][ま][す]"


def _name_at(text: str, at: int, *, allow_lowercase: bool, min_words: int = 1) -> Span | None:
    """The span of the name that starts at `at`, if there is one of at least `min_words` words."""
    rest = after(text, at, 100)
    opening = re.match(_OPENING, rest)
    start = end = opening.end() if opening else 0
    found: list[str] = []
    for part in re.finditer(rf"{LETTER}\.(?= ?{LETTER})|{WORD}", rest[start:]):
        word, separator = re.sub("['’]s$", "", part[0]), rest[end : start + part.start()]
        is_code = re.match(r"[\w(=/@]|\.\w", rest[start + part.end() :]) and word[-1] != "."
        if separator not in ("", " ") or is_code or len(found) == 5:
            break
        if word.lower() in _THINGS:
            return None
        if not _continues_name(found, word, allow_lowercase):
            break
        found.append(word)
        end = start + part.start() + len(word)
    while found and found[-1] in _PARTICLES:
        end -= len(found.pop()) + 1
    return moved((start, end), at) if len(found) >= min_words else None


def _continues_name(found: list[str], word: str, allow_lowercase: bool) -> bool:
    if word in _PARTICLES:
        return True
    if word[0].isupper() and not word.isupper():
        return not is_everyday(word) or (allow_lowercase and word[:2] not in ("I'", "I’"))
    if word.isupper():
        return word.endswith(".") or ((allow_lowercase or bool(found)) and not is_everyday(word))
    # Someone who capitalised the first word of a name would capitalise the rest.
    is_in_capitals = bool(found) and found[0][0].isupper()
    return allow_lowercase and not is_in_capitals and len(found) < 4 and not is_everyday(word)


def _after_introduction(match: re.Match[str]) -> Span | None:
    return _name_at(match.string, match.end(), allow_lowercase=True)


def _after_name_label(match: re.Match[str]) -> Span | None:
    is_field = re.match(r"\"? ?: ?\"?[a-z]+ [a-z]+(?:[,\"]|$)", after(match.string, match.end()))
    return _name_at(match.string, match.end(), allow_lowercase=bool(is_field))


def _after_weak_label(match: re.Match[str]) -> Span | None:
    lead = before(match.string, match.start(), 12)
    if re.search(_NAMES_A_THING, lead) or match[0].startswith("_"):
        return None
    is_greeting = re.search(r"(?i)\b(?:hi|hello|hey|hola|olá|bonjour|hallo)\W+$", lead)
    return _name_at(
        match.string, match.end(), allow_lowercase=False, min_words=2 - bool(is_greeting)
    )


def _after_title(match: re.Match[str]) -> Span | None:
    # MR is also a merge request, DR disaster recovery, MS Microsoft and ms a millisecond.
    if match[1].isupper() and not match[0].endswith(". ") and match[1] != "MRS":
        return None
    lead = before(match.string, match.start(), 10)
    is_thing = re.search(_BEFORE_A_THING, lead)
    if is_thing and match[1] == "ms":
        return None
    is_person = not is_thing or re.search(r"(?i)\b(?:to|with|by|from) a $", lead)
    return _name_at(
        match.string, match.end(), allow_lowercase=match[1].islower() and bool(is_person)
    )


def _after_weak_title(match: re.Match[str]) -> Span | None:
    return _name_at(match.string, match.end(), allow_lowercase=False)


def _before_here(match: re.Match[str]) -> Span | None:
    """The name before "here", as in "Good morning, Ada Byrne here, …"."""
    lead = before(match.string, match.start())
    name = re.search(rf"(?:^|[,.!] )({_CAPITAL}{WORD} {_CAPITAL}{WORD})$", lead)
    start = match.start() - len(name[1]) if name else None
    return (
        None if start is None else _name_at(match.string, start, allow_lowercase=False, min_words=2)
    )


def _before_japanese_introduction(match: re.Match[str]) -> Span | None:
    name = re.search(
        "[一-鿿ァ-ー]{1,8}(?: [一-鿿ァ-ー]{1,8})?$", before(match.string, match.start(), 17)
    )
    return (match.start() - len(name[0]), match.start()) if name else None


_CAPITAL = r"[A-ZÀ-ÞĂ-ŽА-Я]"
_THEN_CAPITAL = rf"""[ :=,"'“«*–-]+(?:[a-zéà]+[ :"']+)?{_CAPITAL}"""

NAMES = (
    after_label("NAME", _INTRODUCTIONS, _after_introduction),
    Detector(
        "NAME", rf"{EDGE}({labels(_TITLES)})(?:\. ?| )", f"{labels(_TITLES)}[. ]", _after_title
    ),
    Detector(
        "NAME",
        f"{EDGE}{labels(_WEAK_TITLES)} ",
        f"{labels(_WEAK_TITLES)} (?:[a-z]+ )?{_CAPITAL}",
        _after_weak_title,
    ),
    after_label("NAME", _LABELS, _after_name_label),
    after_label("NAME", _WEAK_LABELS, _after_weak_label, _THEN_CAPITAL),
    *(
        Detector("NAME", f"(?:{any_of(leads)}) ?{name}", any_of(leads))
        for leads, name in _UNSPACED_NAMES
    ),
    Detector("NAME", " here[,.]", " here[,.]", _before_here),
    Detector("NAME", _JAPANESE_INTRODUCTION, _JAPANESE_INTRODUCTION, _before_japanese_introduction),
)
