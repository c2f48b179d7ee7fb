"""Passwords, PINs, codes and recovery phrases that people give in a sentence."""

import re

from miner.text.detectors.detector import Detector, Span, after, before, moved
from miner.text.detectors.harmless import is_placeholder
from miner.text.detectors.numbers import leads_to_value
from miner.text.detectors.words import EDGE, THEN_DIGIT, after_label, is_everyday, labels

_PASSWORDS = """
    password, passwords, passwd, passphrase, pass phrase, passcode, pasword, passwrd, pwd, pw,
    passwort, kennwort, mot de passe, mdp, contraseña, clave, senha, palavra passe, wachtwoord,
    lösenord, adgangskode, passord, salasana, hasło, heslo, şifre, şifrem, parola, kata sandi,
    mật khẩu, mk, пароль, पासवर्ड, security answer, secret answer, memorable word, secret word,
    security word, wifi key, network key, wpa key"""
_CODES = """
    pin, pincode, passcode, otp, totp, 2fa, mfa, cvv, cvv2, cvc, cvc2, puk, security code,
    verification code, verify code, auth code, authentication code, authenticator, access code,
    one time code, one time password, login code, sign in code, sms code, text code, reset code,
    confirmation code, activation code, recovery code, recovery codes, backup code,
    backup codes, recovery key, tan, mtan, smstan, authorization code, authorisation code,
    passkey, safe combination, door code, gate code, alarm code, unlock code, secret code,
    two factor, digit code, digits on the back, signature strip,
    código de verificación, código de seguridad,
    código de verificação, código de segurança, código sms, clave, senha, code de vérification,
    code de sécurité, code secret, code sms, code confidentiel, cryptogramme, geheimzahl,
    bestätigungscode, sicherheitscode, prüfziffer, verifizierungscode, codice di verifica,
    codice di sicurezza, verificatiecode, kode verifikasi, doğrulama kodu, mã xác nhận,
    mã xác thực, mã xác minh, mã bảo mật, пин, код подтверждения, код из смс, 認証コード,
    確認コード, 인증번호, ओटीपी, رمز التحقق"""
_COMMON_PASSWORDS = ("password", "admin")
_MAYBE_CODES = "code, código, codice, kod, kode, код"
_SEEDS = """
    seed, mnemonic, recovery phrase, recovery words, secret phrase, backup phrase,
    wallet phrase, wallet words, 12 words, 24 words, passphrase, frase semilla,
    frase de recuperación, phrase de récupération, 助记词"""
_LOGINS = """
    login, logins, log in, log on, logging in, logged in, sign in, signing in, creds,
    credentials, user/pass, username/password, user/password, user:pass, username and password,
    user and password, test account, zugangsdaten, credenciales, credenciais, identifiants,
    đăng nhập, логин"""

_IS = (
    r"(?:is|was|are|'s|it's|its|to|as|be|now|ist|lautet|auf|est|c'est|es|era|é|è|är|er|on|jest|"
    r"adalah|l[aà]|th[aà]nh|это|на|है)"
)
_SAYS = r"(?:is|was|'s|it's|ist|lautet|est|c'est|es|era|é|è|är|jest|adalah|l[aà]|это)"
_QUOTED = r"""["“„«`']([^"”“»`'\n]{3,80})["”“»`']"""
_ENDS_CLAUSE = (
    r"(?i)$|[.,;!?)\n]| +(?:$|[-–(]|(?:and|but|if|so|please|pls|btw|lol|ok|thanks|can|could|i|now|"
    r"for|on|why|y|pero|et|mais|und|aber|e|mas|ma|en|và|nhé|nha|и)\b)"
)
_TECHNICAL = (
    r"(?i)(?:sha|md|aes|argon|pbkdf|base|utf|rsa|oauth|bcrypt|ipv|x|v|win|python|ios|wpa|fido|auth|"
    r"ec|k|i|s|log)-?\d{1,4}[a-z]{0,2}|\d{1,3}[+-]?-?[a-z]{0,10}|\d+(?:[-./:]\d+)+|[a-z]{2,}-\d{1,4}"
    r"|.*(?:\.[a-z]{2,4}(?::\d+)?|\(.*\)?|://.*)|[/~<#-].*|.*=.*"
)
_CODE = (
    r"(?:\d{3}[ -]\d{3}|\d(?: \d){3,7}"
    r"|(?=[A-Za-z-]{0,9}\d)[A-Za-z0-9]{3,12}(?:-[A-Za-z0-9]{3,8}){0,7})"
)
_OTHER_CODE = (
    r"(?i)\b(?:error|err|status|exit|return|response|http|fault|reason|zip|postal|post|area|country|"
    r"promo|discount|coupon|voucher|product|item|tracking|sort|bank|branch|source|tax|hs|gl|cost|"
    r"colou?r|bar|qr|event|order|booking|dial|swift|exited|failed|fails|erreur|erro|sql|gpio)"
    r"\w{0,3}[ _-](?:with )?$"
)
_NOT_A_CODE = (
    r"(?i) ?(?:[%$€£]|[.,:/-]\d|(?:times|digits?|char\w*|seconds?|sec|ms|minutes?|min|hours?|days?|"
    r"lines?|users?|errors?|attempts|requests|bytes|pounds|dollars|euros?|files?|rows)\b)"
)


def _looks_secret(value: str) -> bool:
    is_mixed = re.search(r"[0-9@#$%^&*+]|[!?_]\w|^[A-Z].*[a-z][A-Z].*!", value)
    is_name = re.fullmatch(r"[A-Za-z]+(?:_[A-Za-z]+)+", value)
    return bool(
        len(value) >= 5 and is_mixed and not is_name and not re.fullmatch(_TECHNICAL, value)
    )


def _bare(word: re.Match[str]) -> tuple[str, Span]:
    """The word without surrounding punctuation, and its span. A `!` may be part of a password."""
    value = word[0].lstrip("(\"'`:")
    start = word.end() - len(value)
    value = value.rstrip(".,;:?)\"'`")
    return value, (start, start + len(value))


def _password_after(match: re.Match[str]) -> Span | None:
    rest = after(match.string, match.end())
    if not re.match("[ ,'?]", rest):
        return None
    lead = before(match.string, match.start(), 40)
    is_set = re.search(r"(?i)\b(?:set|chang|reset|updat|cambi|änder|mud|alter|đổi|doi)", lead)
    for word in list(re.finditer(r"[^\s']\S*|'\S+", rest))[:8]:
        gap, (value, span) = rest[: word.start()], _bare(word)
        if re.search(r"\[|[.!] ", gap + value[:1]) or is_placeholder(value):
            return None
        preceding = gap.lower().split()
        is_linked = re.search(rf"(?i)(?:(?<!\w){_IS}|[:=>-])(?: just| still| now)?:? $", gap)
        quoted = re.match(_QUOTED, rest[word.start() :])
        if quoted and (is_linked or not preceding) and not all(map(is_everyday, quoted[1].split())):
            is_message = len(quoted[1].split()) > 1 and is_everyday(quoted[1].split()[0])
            return None if is_message else moved(quoted.span(1), match.end() + word.start())
        is_number = value.isdigit() and not re.match(_NOT_A_CODE, rest[span[1] :])
        if (is_linked or not preceding) and (
            len(value) >= 4 and is_number if value.isdigit() else _looks_secret(value)
        ):
            if not (is_number and len(value) == 4 and len(preceding) > 1 and not is_set):
                return moved(span, match.end())
        elif _gives_plain_word(gap, bool(is_set)) and (end := _plain_end(rest, span[0])):
            return moved((span[0], end), match.end())
        elif (
            len(preceding) <= 3
            and _looks_secret(value)
            and re.search(r"[a-zA-Z].*\d[!@#$]|\w[@$!]\w", value)
        ):
            return moved(span, match.end())
    return None


def _gives_plain_word(gap: str, is_set: bool) -> bool:
    """Whether a plain word after the gap is the password.

    It is only directly after wording such as "password is" or "password for the wifi is".
    """
    whose = r"(?: (?:for|to|on|of|de|del|du|do|da|für|của|cua)(?: [\w-]+){1,3})?"
    link = f"(?:{_SAYS}|should be|will be{'|to|a|auf|para|en|thành' if is_set else ''})"
    return bool(re.fullmatch(rf"(?i){whose} ?{link}(?: just| still| now| literally)?:? ", gap))


def _plain_end(text: str, at: int) -> int | None:
    """The end offset of up to five uncommon words that finish a clause, or None."""
    end = at
    for _ in range(5):
        word = re.match(r" ?([^\W\d_]{2,40}(?:[_-][^\W\d_]+){0,5})", text[end:])
        is_chain = re.match(r"(?:\w+-){3}", text[end:])
        if not word or (is_everyday(word[1]) and word[1] not in _COMMON_PASSWORDS and not is_chain):
            return None
        end += word.end()
        if re.match(_ENDS_CLAUSE, text[end:]):
            return end if end - at >= 4 else None
    return None


def _is_verb_pin(lead: str, gap: str, tail: str) -> bool:
    """Whether "pin" is a verb, as in "pin 4711 to the board" and "pin numpy to 1264"."""
    is_owned = re.search(r"(?i)\b(?:my|the|with|new|using|use) $", lead)
    pins_a_post = gap == " " and re.match(r" (?:to|in|on|at) (?!\d)", tail) and not is_owned
    pins_a_version = re.fullmatch(r" [\w. -]+ to ", gap) and not re.search("card|number|from", gap)
    return bool(pins_a_post or pins_a_version)


def _code_after(match: re.Match[str], any_words: int = 5, min_length: int = 4) -> Span | None:
    label, rest = match[0].lower(), after(match.string, match.end())
    if label == "2fa" and rest[:1].isalnum():
        return None  # part of a hexadecimal id
    if re.search(r"cv[vc]|sec|seg|séc|sich|sicur|back|strip|crypto|prüf", label):
        min_length = 3
    code = re.search(
        rf"(?<![\w.#/@-]){_CODE}(?:(?:,?\s{{1,2}}|,| and | to | not | or ){_CODE}){{0,19}}(?!\w)",
        rest,
        re.ASCII,
    )
    if not code or re.search(_OTHER_CODE, before(match.string, match.start(), 20)):
        return None
    gap, first = rest[: code.start()], re.split(",| [a-z]", code[0])[0]
    if (
        len(first) < min_length
        or re.match(_NOT_A_CODE, rest[code.end() :])
        or re.search(r"\d\d|\(\w", gap)
    ):
        return None
    if re.search("[A-Za-z]", first) and (len(first) < 6 or re.fullmatch(_TECHNICAL, first)):
        return None
    # After other words, a number is probably a year or an amount, unless they introduce it ("is").
    leads_up = re.search(
        rf"(?i)(?:(?<!\w)(?:{_IS}|says|shows|got|entered|typed|tried|put|gave|me|from|enter|use|"
        r"using)|[:=,-])\s?$",
        gap,
    )
    is_sure = leads_up or re.fullmatch(r"\d{6}", first)
    lead = before(match.string, match.start())
    if label == "pin" and _is_verb_pin(lead, gap, rest[code.end() :]):
        return None
    is_near = leads_to_value(gap, any_words=any_words if is_sure else 0)
    return moved(code.span(), match.end()) if is_near else None


def _maybe_code_after(match: re.Match[str]) -> Span | None:
    """The value after a bare "code", if the text says that it was sent or it has six digits."""
    around = before(match.string, match.start(), 40) + after(match.string, match.end(), 50)
    was_sent = re.search(
        r"(?i)\b(?:sent|texted|sms|text|received?|emailed|enter|typed|log ?in|verif|door|lock|gate|"
        r"reçu|recib|receb|lleg|envi|erhalten|пришел|смс)",
        around,
    )
    span = _code_after(match, any_words=5 if was_sent else 0)
    code = match.string[slice(*span)] if span else ""
    is_code = re.fullmatch(r"\d[\d -]{3,8}" if was_sent else r"\d{3}[ -]?\d{3}", code)
    return span if is_code else None


def _seed_after(match: re.Match[str]) -> Span | None:
    found = re.match(
        rf"(?i)(?: (?:phrase|words))?(?:(?: \w+){{0,4}}?(?: {_SAYS}| are|[:=：]):?)?[ \"']{{0,3}}"
        r"((?:(?:\d\d?[.)] ?)?[a-z]{3,8}\b,? ?){4,24})",
        after(match.string, match.end(), 320),
    )
    if not found:
        return None
    seed_words = re.findall("[a-z]+", found[1].lower())[:12]
    # Recovery phrases have none of the stop words that ordinary sentences need.
    stop_words = {
        "the",
        "and",
        "for",
        "with",
        "from",
        "how",
        "not",
        "was",
        "are",
        "should",
        "please",
    }
    is_list = (
        len(seed_words) >= 6
        and not stop_words.intersection(seed_words[:9])
        and sum(map(is_everyday, seed_words)) <= len(seed_words) / 2
    )
    end = found.start(1) + len(found[1].rstrip(", "))
    return moved((found.start(1), end), match.end()) if is_list else None


def _login_after(match: re.Match[str]) -> Span | None:
    """The second half of `admin / hunter2`."""
    found = re.match(
        r"(?:[:,]? [^\s/]{1,20}){0,5}?[: ]{1,2}(?:[\w.@+-]{2,40}|\[REDACTED-EMAIL\])"
        r"( / |/|:| : | and | with )([^\s/]{4,60})(?!\S)",
        after(match.string, match.end()),
    )
    if not found:
        return None
    value = found[2].rstrip(".,;?)")
    is_given = re.search(r"(?i)cred|pass", match[0]) and found[1] in ("/", " / ", ":")
    is_secret = _looks_secret(value) and not value.isdigit()
    if is_placeholder(value) or not (is_secret or (is_given and _plain_end(value, 0))):
        return None
    return moved((found.start(2), found.start(2) + len(value)), match.end())


def _if_secret(match: re.Match[str]) -> Span | None:
    is_secret = _looks_secret(match[1]) and not match[1].isdigit() and not is_placeholder(match[1])
    return match.span(1) if is_secret else None


def _secret_before_label(match: re.Match[str]) -> Span | None:
    """A secret that comes before its label, as in "hunter2 is my password"."""
    word = re.search(r"\S+$", before(match.string, match.start()))
    if not word or not (_looks_secret(word[0]) or re.fullmatch(r"\d{4,8}", word[0])):
        return None
    return match.start() - len(word[0]), match.start()


def _strong_near_label(match: re.Match[str]) -> Span | None:
    """A word that looks like a password, in a message about passwords or logging in."""
    value, span = _bare(match)
    parts = ("[a-z]{2}", "[0-9]", r"[!@#$%^&*]")
    is_strong = all(re.search(part, value) for part in parts) and not re.search(
        _NOT_A_PASSWORD, value
    )
    is_word_and_digits = re.fullmatch(r"(?:[A-Z][a-z]{3,}){1,3}(?:\d{3,4})", value)
    if len(value) < 7 or not (is_strong or is_word_and_digits) or is_placeholder(value):
        return None
    around = before(match.string, span[0], 120) + " " + after(match.string, span[1], 120)
    return span if re.search(_ABOUT_LOGIN if is_strong else _ABOUT_PASSWORD, around) else None


_NOT_A_PASSWORD = (
    r"""[/\\=(){}\[\]<>:,"|]|@v?\d+(?:\.|$)|@.*\.[a-z]|^[@#$%^&*]|^[a-z-]+[#@][a-z\d-]+$"""
)
_ABOUT_PASSWORD = f"{labels(_PASSWORDS)}{EDGE}"
_ABOUT_LOGIN = rf"{_ABOUT_PASSWORD}|{labels(f'{_LOGINS}, encrypted, unlock, wifi, locked out')}"
_STRONG = r"[0-9][^ ]*[!@#$%^&*]|[!@#$%^&*][^ ]*[0-9]|[A-Z][a-z]{3}[A-Za-z]*[0-9]{3}"
_PASS = r"\b(?i:pass|pw)(?: is |: ?|=| )"
_IS_MINE = (
    r" (?i:(?:is|was|as|for|that'?s|that is) (?:my|the|your|our) (?:[a-z-]+ ){0,2}"
    r"(?:password|pin|otp|passcode|(?:verification|security|login) code))\b"
)

PROSE_SECRETS = (
    after_label("SECRET", _SEEDS, _seed_after),
    after_label("SECRET", _PASSWORDS, _password_after),
    after_label("SECRET", _CODES, _code_after, THEN_DIGIT),
    after_label("SECRET", _MAYBE_CODES, _maybe_code_after, r"(?s:.)*\d[ -]?\d[ -]?\d[ -]?\d"),
    after_label("SECRET", _LOGINS, _login_after, "(?s:.)*[/:0-9@#$%^&*+]"),
    Detector("SECRET", rf"{_PASS}(\S{{4,60}}(?<![.,;)]))", _PASS + r"\S*[0-9@#$%^&*+]", _if_secret),
    Detector("SECRET", _IS_MINE, _IS_MINE, _secret_before_label),
    Detector("SECRET", r"(?<!\S)\S{7,40}(?!\S)", _STRONG, _strong_near_label),
)
