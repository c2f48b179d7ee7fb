"""Bank accounts, national ids, passports and dates of birth."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module

from miner.text.detectors.detector import UNSPACED, Detector, Span, after, before, moved
from miner.text.detectors.words import (
    EDGE,
    LINKS,
    OTHER_NUMBERS,
    THEN_DIGIT,
    WORD,
    after_label,
    labels,
    words,
)

_BANK = """
    iban, bank account, bank acct, account on file, right account, wrong account,
    direct deposit, direct debit, wire to, transfer to, bank transfer, bank details,
    banking details, account number, account no, account num, account nr, acct, acc no,
    acc number, a/c, ac no, checking account, savings account, chequing, current account,
    s/c, sort code, routing number, routing no, aba, bsb, transit number, clabe, cbu, cvu, rib,
    kontonummer, konto nr, bankverbindung, blz, bankleitzahl, numéro de compte, compte bancaire,
    número de cuenta, cuenta bancaria, cuenta corriente, cuenta de ahorros, conta corrente,
    conta bancária, número da conta, conto corrente, numero di conto, rekeningnummer,
    numer konta, nr konta, hesap no, hesap numarası, hesap numaram, rekening, norek, no rek,
    số tài khoản, số tk, stk, номер счета, номер счёта, расчетный счет, расчётный счёт, р/с,
    银行账号, 银行账户, 银行卡号, 銀行帳號, 卡号, 口座番号, 계좌번호, 계좌, เลขบัญชี,
    เลขที่บัญชี, رقم الحساب, खाता संख्या, खाता नंबर"""
# These labels have other meanings too, so only linking words may come between them and the number.
_MAYBE_BANK = """
    account, acc, checking, savings, routing, transit, konto, compte, cuenta, conta, agência,
    conto, tài khoản, tk, счет, счёт, 账号, 账户, 帳號, 口座"""
_ID = """
    ssn, social security, social insurance, national insurance, ni number, ni no, nino,
    national id, national identity, national identification, national number, identity card,
    identity number, id card, id number, id no, personal id, personal number, resident id,
    citizen id, government id, state id, voter id, tax id, taxpayer id, tax file number,
    tax number, tfn, itin, utr, ird number, nhs number, nhs no, medicare, medicaid, health card,
    emirates id, iqama, green card, alien number, residence permit, visa number,
    driver's license, driver's licence, drivers license, driver license, driver licence,
    driving licence, driving license, license number, licence number, dl number, aadhaar,
    aadhar, adhaar, pan card, pan number, pan no, nric, hkid, cnic, mykad, ic number, ppsn,
    pps number, bvn, cpf, cnh, dni, curp, cuil, cuit, cédula, seguridad social,
    sécurité sociale, numéro de sécu, carte d'identité, numéro fiscal, permis de conduire,
    codice fiscale, carta d'identità, personalausweis, personalausweisnummer, ausweis,
    ausweisnummer, steuer id, steuernummer, steueridentifikationsnummer,
    sozialversicherungsnummer, rentenversicherungsnummer, führerschein, führerscheinnummer, ahv,
    bsn, burgerservicenummer, rijksregisternummer, pesel, personnummer, fødselsnummer, cpr,
    henkilötunnus, hetu, rodné číslo, kimlik, tckn, ktp, npwp, cccd, cmnd, căn cước, chứng minh,
    mã số thuế cá nhân, my number card, passport, passeport, pasaporte, passaporte, passaporto,
    reisepass, reisepassnummer, passnummer, paspoort, paspoortnummer, paszport, paszportu,
    pasaport, paspor, hộ chiếu, passports, pasport, passpord, ppt no, ppt number, pp no,
    travel document, pps, my social, паспорт, паспорта, снилс, инн, 身份证, 身份證, 身分證,
    护照, 護照, マイナンバー, 個人番号, パスポート, 旅券番号, 免許証, 주민등록번호, 주민번호,
    여권, บัตรประชาชน, พาสปอร์ต, رقم الهوية, الرقم القومي, جواز, आधार, पासपोर्ट, תעודת זהות"""
_MAYBE_ID = """
    sin, tin, nin, pan, nie, nif, nir, nss, nik, rg, rut, rfc, cnp, oib, tc, dl, ni, ss, my id,
    nat id, dowód, id-nummer, ic, cnie, cin, my license, my licence"""
_NATIONS_ID = ", ".join(
    f"{nation} id"
    for nation in sorted(
        words("""
        turkish chinese spanish german french italian polish dutch swedish israeli saudi african
        thai korean indian brazilian mexican vietnamese kenyan nigerian sa photo my his her""")
    )
)
_BIRTH = """
    birth, birthday, birthdate, dob, d.o.b, bday, b day, born, nacimiento, nací, nacido, nacida,
    cumpleaños, nascimento, nasci, nascido, nascida, naissance, né le, née le, geburtsdatum,
    geburtstag, geboren, geb., nascita, nato il, nata il, geboortedatum, urodzenia, urodzony,
    urodzona, född, födelsedatum, doğum, lahir, ngày sinh, sinh ngày, sinh nhật, рождения,
    родился, родилась, 出生, 生日, 生年月日, 誕生日, 생년월일, 생일, วันเกิด, الميلاد, ميلادي,
    जन्म, जन्मतिथि"""

_PART = r"[A-Za-z]{0,6}\d[A-Za-z0-9]{0,33}"
_NUMBER = (
    rf"(?<![A-Za-z0-9])(?:[A-Z]{{1,4}}[ -]|[a-z]{{2}} (?=\d\d \d\d \d\d [a-d]\b))?{_PART}"
    rf"(?:(?:[./-]| - | | [A-Z]{{4}} | [a-z]{{4}} (?=\d{{4}})){_PART}){{0,9}}"
    r"(?:-[A-Za-z]\b| [A-HJ-Z]\b|(?<= \d\d) [a-d]\b|\([0-9A]\))?"
)
_NOT_AN_ID = (
    r"\d\d?[./-]\d\d?[./-](?:19|20)\d\d|(?:19|20)\d\d([./-])\d\d?\1\d\d?(?:[T ].*)?"  # a date
    r"|(?:19|20)\d\d[ /-](?:19|20)\d\d|\d{1,3}(?:[. ]\d{3})*[. ]000|\d+\.\d\d|[1-9]\d{0,2}0{5,}"
    r"|[A-Z]{3,}-\d{1,5}|v?\d\d?(?:\.\d\d?){2,3}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_UNIT = (
    r"(?i) ?(?:%|[$€£₫đ円元원]|(?:usd|eur|gbp|vnd|dollars|euros|pounds|rows|records|ms|bytes)\b)"
)
_NOT_A_BANK = r"(?i)\b(?:aws|iam|gcp|azure|cloud|service|ad|ads|analytics|ledger|gl|stripe)\b"

_MONTH = (
    r"(?:jan|feb|f[eé]v|m[aä]r|maa|a[pbv]r|ma[yi]|mei|mag|ju[nli]|giu|lug|a[uo][gû]|ago|se[pt]|o[cktu]t"
    r"|nov|d[eéi][czs]|ene|gen|янв|фев|мар|апр|ма[яй]|ию[нл]|авг|сен|окт|ноя|дек)[^\W\d]{0,7}\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|º|\.)?"
_YEAR = r"(?:(?:19|20)\d\d|'?\d\d)"
_DATE = (
    rf"(?<![0-9a-z])(?:\d\d? ?[./ -] ?\d\d? ?[./ -] ?(?:25\d\d|{_YEAR})"
    r"|(?:19|20)\d\d[./ -]\d\d?[./ -]\d\d?|(?:19|20)\d{6}|\d{4}(?:19|20)\d\d|\d{6}"
    r"|\d{1,4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日号일]?"
    r"|\d\d? th[aá]ng \d\d?,?(?: n[aă]m)? \d{4}"
    rf"|{_DAY}[ /-]?(?:of |de )?{_MONTH}(?:,?[ /-]?(?:del? )?{_YEAR})?"
    rf"|{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?|{_DAY} {WORD} (?:19|20)\d\d|\d\d/\d\d)(?![0-9a-z])"
)
_LONG_AGO = r"\b(?:19\d\d|20[01]\d)\b"
_ABOUT_CODE = (
    r"(?i)\b(?:regex|column|commit|migration|aws|endpoint|schema|function|npm)\b|\.[jt]s\b"
)
_NOT_A_BIRTH = r"(?i)\b(?:party|format|formats|like|default|defaults|e\.g|such|before|after)\b"


def leads_to_value(gap: str, *, any_words: int) -> bool:
    """Whether what follows the gap belongs to the label before it."""
    if re.search(r"[\]$€£]|[!;。]|\w{4}\. ", gap.replace("[REDACTED-NAME]", "name")):
        return False
    preceding = re.findall(WORD, re.sub(f"[{UNSPACED}]{{1,8}}", " ", gap).lower().replace("’", "'"))
    others = [word for word in preceding if word not in LINKS]
    if len(others) > any_words:
        return False
    # "my passport for the booking is …" still gives the passport.
    ends_in_link = bool(preceding) and preceding[-1] in {"is", "it's", "its"}
    return ends_in_link or not OTHER_NUMBERS.intersection(others[-2:])


def _is_id(number: re.Match[str]) -> bool:
    digits, letters = (len(re.findall(kind, number[0])) for kind in ("[0-9]", "[A-Za-z]"))
    is_long = digits >= 6 or (digits >= 3 and digits + letters >= 8 and number[0].isupper())
    is_long = is_long or (digits >= 4 and digits + letters >= 9)
    is_amount = re.match(_UNIT, after(number.string, number.end(), 10))
    return is_long and not is_amount and not re.fullmatch(_NOT_AN_ID, number[0])


def _number_after(match: re.Match[str], any_words: int = 4) -> Span | None:
    rest = after(match.string, match.end())
    if len(match[0]) <= 4 and match[0].isascii() and rest[:1].isdigit():
        return None  # the start of a random id
    if last_digits := re.match(
        r"(?i)(?: \w+)? (?:is|are|ends in|ends with|ending in) (\d{4})\b(?![ -]\d)", rest
    ):
        is_part = re.search(
            r"(?i)last (?:4|four)|\bend", before(match.string, match.start(), 30) + last_digits[0]
        )
        if is_part and re.search("(?i)ssn|social", match[0]):
            return moved(last_digits.span(1), match.end())
    number = re.search(_NUMBER, rest, re.ASCII)
    if number and _is_id(number) and leads_to_value(rest[: number.start()], any_words=any_words):
        return moved(number.span(), match.end())
    return None


def _number_near(match: re.Match[str]) -> Span | None:
    """A long number that no nearby word identifies as something else, such as an order.

    It is masked only in a message about an id document or a bank account.
    """
    number = re.compile(_NUMBER, re.ASCII).match(match.string, match.start())
    lead = before(match.string, match.start(), 40)
    if not number or not _is_id(number) or re.search(r"[#$€£=/@_.+:(-]$", lead):
        return None
    preceding = re.findall(WORD, re.split(r"\]|[.,?!] ", lead)[-1].lower())
    named = [word for word in preceding if word not in LINKS][-2:]
    is_commit = re.fullmatch("[0-9a-f]{7,40}", number[0]) and re.search(r"\d[a-f]", number[0])
    is_short = sum(map(str.isalnum, number[0])) < 8
    is_explained = OTHER_NUMBERS.intersection(named) - {"for", "by", "about", "id", "sent", "pay"}
    is_phone = re.fullmatch(r"\d{3}[ .-]\d{3}[ .-]\d{4}|(?:\d{4}[ -]){3}\d{4}", number[0])
    return None if is_commit or is_short or is_explained or is_phone else number.span()


def _near(kind: str, listed: str) -> Detector:
    label = EDGE + labels(listed) + EDGE

    def confirm(match: re.Match[str]) -> Span | None:
        span = _number_near(match)
        if not span:
            return None
        around = before(match.string, span[0], 200) + " " + after(match.string, span[1], 50)
        return span if _is_about(label, around) else None

    start = r"\b[A-Za-z]{0,6}\d(?:[ .-]?[A-Z]{0,3}\d){2}"
    return Detector(
        kind,
        rf"(?<!\d[ .-])(?={start})",
        r"\b[A-Za-z]*\d[A-Z]*[ .-]?\d[A-Z]*[ .-]?\d",
        confirm,
        prefilter=labels(listed) + r"(?:\b|[^A-Za-z]|$)",
    )


@lru_cache(maxsize=256)
def _is_about(label: str, text: str) -> bool:
    return bool(re.search(label, text, re.ASCII)) and not re.search(_ABOUT_CODE, text)


def _account_after(match: re.Match[str], any_words: int = 4) -> Span | None:
    if re.search(_NOT_A_BANK, before(match.string, match.start(), 16)):
        return None
    return _number_after(match, any_words)


def _date_near(match: re.Match[str]) -> Span | None:
    lead = before(match.string, match.start(), 50)
    if first := re.search(
        rf"(?i)({_DATE})(?: (?:is|was|es|é|est|ist|l[aà]|as|thats|that's|"
        r"my|her|his|mi|mein|ma|the|date|of)|,)* ?$",
        lead,
    ):
        return moved(first.span(1), match.start() - len(lead))
    rest = after(match.string, match.end(), 140)
    date = re.search(f"(?i){_DATE}", rest)
    if not date or re.search(_NOT_A_BIRTH, gap := rest[: date.start()]):
        return None
    # "changed from 1/2/1990 to 2/1/1990" gives two.
    second = re.match(rf"(?i),? (?:[a-z',]+ ){{1,5}}?{_DATE}", rest[date.end() :])
    end = date.end() + (second.end() if second and re.search(_LONG_AGO, second[0]) else 0)
    is_next = not re.search("[0-9]", gap) and leads_to_value(gap.replace(" for ", " "), any_words=4)
    is_birth = is_next or (re.search(_LONG_AGO, date[0]) and "]" not in gap)
    return moved((date.start(), end), match.end()) if is_birth else None


def _if_iban(match: re.Match[str]) -> Span | None:
    from stdnum import iban

    # Longest first, since a short word after it looks like one more group.
    for group in reversed(list(re.finditer(r"\w+", match[1]))):
        if group.end() >= 15 and iban.is_valid(match[1][: group.end()], check_country=False):
            return match.start(1), match.start(1) + group.end()
    grouped = re.match(r"[A-Z]{2}\d\d(?: [A-Z]{4})?(?: \d{4}){3,7}(?: \d{1,3}\b)?", match[1])
    # A mistyped IBAN is still sensitive.
    return moved(grouped.span(), match.start(1)) if grouped else None


def _checked_by(module: str | None) -> Callable[[re.Match[str]], Span | None]:
    def confirm(match: re.Match[str]) -> Span | None:
        label = re.findall("[a-z]+", before(match.string, match.start(), 20).lower())[-2:]
        if OTHER_NUMBERS.intersection(label) - {"id", "for", "by", "about"} or "part" in label:
            return None
        is_valid = not module or import_module(f"stdnum.{module}").is_valid(match[0])
        return match.span() if is_valid else None

    return confirm


# Ids that need no label, as pairs of a pattern and the stdnum module that validates it. Plain runs
# of digits are left out, as one order number in ten would pass a check digit.
_SHAPES = (
    (r"\d{3}-\d\d-\d{4}", None),  # United States
    (r"\d{3}\.\d{3}\.\d{3}-\d\d", None),  # Brazil
    (r"784-\d{4}-\d{7}-\d", None),  # Emirates
    (r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]", None),  # United Kingdom
    (r"[STFG]\d{7}[A-Z]", None),  # Singapore
    (r"\d{8}-?[A-Z]", "es.dni"),
    (r"[XYZ]-?\d{7}-?[A-Z]", "es.nie"),
    (r"\d{17}[\dXx]", "cn.ric"),
    (r"[2-9]\d{3} \d{4} \d{4}", "in_.aadhaar"),
    (r"[A-Z]{5}\d{4}[A-Z]", "in_.pan"),
    (r"[A-Za-z]{6}\d\d[A-Za-z]\d\d[A-Za-z]\d{3}[A-Za-z]", "it.codicefiscale"),
    (r"[A-Z]{4}\d{6}[A-Z]{6}\w\d", "mx.curp"),
    (r"756\.\d{4}\.\d{4}\.\d\d", "ch.ssn"),
    (r"\d{6}-\d{7}", "kr.rrn"),
    (r"\d{6}(?:\d\d)?-\d{4}", "se.personnummer"),
    (r"\d{6}[A-]\d{3}[\dA-Y]", "fi.hetu"),
    (r"[12] \d\d \d\d \d\d \d{3} \d{3} \d\d", "fr.nir"),
    (r"\d\d?\.\d{3}\.\d{3}-[\dKk]", "cl.rut"),
    (r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d", "be.nn"),
    (r"\d{5}-\d{7}-\d", "pk.cnic"),
    (r"\d-\d{4}-\d{5}-\d\d-\d", "th.pin"),
)
# Sharing one prefilter among all the patterns above keeps the combined prefilter small.
_MANY_DIGITS = (
    r"[0-9](?:[ .-]?[0-9]){8}|[0-9]{6}|[0-9]{4}[A-Z]|[0-9][A-Za-z][0-9]{3}|\d\d ?\d\d ?[A-D]"
)

NUMBERS = (
    Detector(
        "ACCOUNT",
        r"\b(?=([A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]{4}){2,7}(?:[ -]?[A-Za-z0-9]{1,3})?)\b)",
        r"\b[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]{4}){2}",
        _if_iban,
    ),
    after_label("ID", _ID, _number_after, THEN_DIGIT),
    after_label("ID", _MAYBE_ID, partial(_number_after, any_words=0), f"(?:\\b|_){THEN_DIGIT}"),
    after_label("ACCOUNT", _BANK, _account_after, THEN_DIGIT),
    after_label("ACCOUNT", _MAYBE_BANK, partial(_account_after, any_words=0), THEN_DIGIT),
    after_label("BIRTHDATE", _BIRTH, _date_near),
    *(
        Detector(
            "ID",
            rf"(?<![\w/-])(?<!\d[ .]){shape}(?!\w|[ .-]\d)",
            rf"\b{shape}\b",
            _checked_by(module),
            prefilter=_MANY_DIGITS,
        )
        for shape, module in _SHAPES
    ),
    _near("ID", f"{_ID}, {_NATIONS_ID}"),
    _near("ACCOUNT", _BANK),
)
