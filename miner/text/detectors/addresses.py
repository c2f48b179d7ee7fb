"""Street addresses, found by a word such as "Road" or by a label such as "my address is"."""

import re

from miner.text.detectors.detector import Detector, Span, after, before, moved
from miner.text.detectors.words import (
    THEN_DIGIT,
    WORD,
    after_label,
    is_everyday,
    is_grammar,
    labels,
    words,
)

# As in "12 Mill Road".
_STREETS = """
    street, st, road, rd, avenue, ave, boulevard, blvd, lane, ln, terrace, crescent, parkway,
    pkwy, highway, hwy, mews, gardens, marg, nagar"""
# Street types that are also everyday words.
_MAYBE_STREETS = (
    "Alley|Circle|Close|Court|Ct|Dr|Drive|Green|Grove|Hill|Loop|Parade|Park|Pl|Place|Plaza|Quay|"
    "Rise|Row|Square|Trail|View|Walk|Way|Wharf|Yard"
)
# As in "12 rue des Lilas" and "Calle Mayor 12".
_STREETS_FIRST = """
    rue, avenue, boulevard, bd, allée, impasse, chemin, quai, calle, c/, avenida, avda, av.,
    paseo, carrera, carrer, plaza, rua, travessa, alameda, praça, viale, piazza, corso, vicolo,
    ul., ulica, aleja, jalan, jl., strada, đường, phố, ngõ, hẻm, ул., улица, улице, проспект,
    вул., شارع"""
# As in "Bahnhofstraße 12".
_STREET_ENDINGS = (
    "(?i:stra(?:ß|ss)e|str\\.|weg|platz|allee|gasse|damm|ufer|straat|laan|gracht|plein|kade|gatan|"
    "v[äa]gen|vej|gade|veien|bakken|katu|utca|caddesi|cad\\.|soka[kğ][ıi]?|sok\\.)"
)
_CUES = """
    address, addr, live at, live on, live in, lives at, living at, reside at, moved to,
    moving to, ship to, ship it to, shipped to, deliver to, deliver it to, delivered to,
    delivery to, send it to, mail it to, dirección, vivo en, domicilio, endereço, moro na,
    moro em, adresse, j'habite, anschrift, wohne, indirizzo, abito in, adres, alamat, địa chỉ,
    giao đến, giao tới, giao về, giao hàng đến, ship về, nhà ở, адрес, адресу, живу"""
_POSTCODES = (
    "postcode, post code, postal code, zip code, my zip, plz, cep, código postal, code postal"
)

_HOUSE = r"\d{1,5}[A-Za-z]?(?:[/-]\d{1,5}[A-Za-z]?){0,2}"
_STARTS = r"(?<![A-Za-z0-9.:$€£/-])"
_STREET_WORD = rf"(?:{WORD}\.?|\d{{1,3}}(?:st|nd|rd|th))"
_UNITS = words("""
    apt apartment apto appt flat unit suite ste floor fl room building bldg block sector house no nr
    nº n° piso planta puerta col colonia depto andar bairro casa bis etage int rt rw kel kec daire
    kat m số phường quận huyện xã tp p q д дом кв корп г
""")
_FLAT = (
    rf"(?i)\b(?:flat|apt|apartment|unit|suite|house|plot|no|s[oố])[.: #]{{0,2}}(?:{_HOUSE},? )?$"
)
_PARTICLES = words("de del la las los le les du des da do das dos di della dei am an der den upon")
_POSTCODE = r"(?:[A-Za-z]{1,2}\d[A-Za-z\d]? ?\d[A-Za-z]{2}|[A-Za-z]\d[A-Za-z] ?\d[A-Za-z]\d)\b"
_PIECE = rf"(,? ?[-–] |, ?| )({_POSTCODE}|#?\d[\w/ºª°-]{{0,9}}(?!\w|[:.]\d)|{WORD})(\.?)"
_COMPASS = words("n e s w ne nw se sw")
_NOT_STREET_NAMES = words("""
    disk flash gb tb usb bit lane way two three different possible fast slow map shared network
""")
_NOT_PLACE_NAMES = words("google shared hard test list grid tree event decimal usb ssd external")
_NOT_POSTAL = r"(?i)\b(?:ip|ipv[46]|mac|e-?mail|memory|wallet|server|bind|web|base|host)[ _-]?$"
_UNSPACED_ADDRESSES = (
    (
        "[路街道巷弄][0-9]+[号號]",
        r"(?:(?![是到在址往至给])[一-鿿]){2,20}$",
        r"(?:[0-9A-Z一-鿿]{0,8}?[0-9]{1,4}(?:号楼|单元|[楼樓室栋层])){0,4}",
    ),
    (
        "[丁][目]|[区市町][一-鿿]+[0-9]+-[0-9]",
        r"(?:〒?\d{3}-\d{4} ?)?[一-鿿ケヶ]{1,20}[0-9]{0,2}$",
        r"[0-9番地号-]{0,14}",
    ),
    (
        "[가-힣][로길] ?[0-9]",
        r"(?:[가-힣]{1,8}[시도구군] |서울 ){1,3}[가-힣0-9]{0,8}$",
        r"[0-9-]{0,6}(?:번?길 [0-9-]{1,6})?(?:,? [0-9]{1,4}[동호층]){0,2}",
    ),
)


def _whole_address(text: str, start: int, end: int) -> Span:
    """Widen a street and number to the flat before them, and the town and postcode after them."""
    if flat := re.search(_FLAT, before(text, start, 24)):
        start -= len(flat[0])
    is_lowercase = text[start:end].islower()
    rest, at, kept, last = after(text, end, 120), 0, 0, ""
    if re.match(r"\.(?:,| \d| [A-Z]{1,2}\b| Apt| Suite)", rest):
        at = 1
    while piece := re.match(_PIECE, rest[at:]):
        word, is_unit = piece[2], piece[2].lower() in _UNITS
        if word in _PARTICLES or is_unit or (word == "in" and not last):
            pass  # part of the address only if more of it follows
        elif (
            word[0] == "#"
            or any(map(str.isdigit, word))
            or (last in _UNITS and len(word) == 1)
            or (word.isupper() and len(word) == 2)
        ):
            kept = at + piece.end(2)
        elif is_everyday(word) and (word.islower() or word[0] == "I" or is_grammar(word)):
            if not re.match(r"\w+ (?:[Yy]ork|[Dd]elhi|\d{5})", rest[at + piece.start(2) :]):
                break
        elif word[0].isupper() or is_lowercase or last in _UNITS:
            kept = at + piece.end(2)
        else:
            break
        if piece[3] and not is_unit and len(word) > 2:
            break
        at, last = at + piece.end(), word.lower()
    return start, end + kept


def _is_street_name(name: str) -> bool:
    name_words = name.lower().replace(".", "").split()
    name_words = [word for word in name_words if word not in _COMPASS] or ["street"]
    return not any(is_grammar(word) or word in _NOT_STREET_NAMES for word in name_words) and not (
        name.islower()
        and is_everyday(name_words[0])
        and name_words[0] not in ("old", "new", "long", "spring")
    )


def _number_then_street(match: re.Match[str]) -> Span | None:
    lead = before(match.string, match.start())
    found = re.search(rf"{_STARTS}{_HOUSE},? ((?:{_STREET_WORD} ){{1,4}})$", lead)
    if not found or not _is_street_name(found[1]):
        return None
    return _whole_address(match.string, match.start() - len(found[0]), match.end())


def _number_then_named_place(match: re.Match[str]) -> Span | None:
    span = _number_then_street(match)
    if not span:
        return None
    *_, name = before(match.string, match.start()).split()
    if name.lower() in _NOT_PLACE_NAMES:
        return None
    if name.islower():
        is_introduced = re.search(r"(?i)\b(?:at|to|is|its|it's) $", before(match.string, span[0]))
        is_street = match[0] in ("close", "court", "drive", "grove", "place", "square", "way")
        return span if is_introduced and is_street and not is_everyday(name) else None
    is_introduced = re.search(
        r"(?i)(?:^|\b(?:at|to|is|from|on|for) |[:,] )$", before(match.string, span[0])
    )
    return span if (is_introduced or span[1] > match.end()) else None


def _street_first(match: re.Match[str]) -> Span | None:
    text = match.string
    rest = after(text, match.end(), 70)
    house = re.search(rf"{_STARTS}{_HOUSE}(?: bis| ter)?,? $", before(text, match.start(), 20))
    if house:
        name = re.match(rf" (?:(?:de|du|des|la) ){{0,2}}(\d{{0,3}}{WORD}|\d+)", rest)
    else:
        name = re.match(
            rf" ?((?:{WORD}\.? ){{0,4}}?{WORD}|\d{{1,3}}[A-Za-z]?),? (?i:n[oº°r]?\.? ?|# ?|д\. ?)?"
            rf"{_HOUSE}\b(?![.:]\d)",
            rest,
        )
    if not name or any(
        is_everyday(w) for w in name[1].split() if w.islower() and w not in _PARTICLES
    ):
        return None
    # These words for a street often mean something else, above all when typed without accents or in
    # English text. They need a house number before them or a capitalised name.
    if match[0].lower() in ("đường", "duong", "pho", "ngo", "hem", "chemin", "corso") and not (
        house or name[1][0].isupper()
    ):
        return None
    start = match.start() - (len(house[0]) if house else 0)
    return _whole_address(text, start, match.end() + name.end())


def _italian_street(match: re.Match[str]) -> Span | None:
    """Require a town after it or Italian before it, since `via Python 3` is not a street."""
    span = _whole_address(match.string, *match.span())
    has_town = re.match(r",? (?:\d{5} )?[A-Z][a-z]", match.string[match.end() : span[1]])
    is_italian = re.search(r"(?i)\b(?:in|a|è|indirizzo):? $", before(match.string, match.start()))
    return span if has_town or is_italian else None


def _street_then_number(match: re.Match[str]) -> Span | None:
    lead = before(match.string, match.start(), 50)
    name = re.search(
        rf"(?:\w+ Mah(?:\.|allesi),? )?(?:(?:Alte|Neue|Lange|Kleine|Große) )?{WORD}[ -]?$", lead
    )
    if not name or (is_everyday(name[0].strip()) and name[0].endswith(" ")):
        return None
    return _whole_address(match.string, match.start() - len(name[0]), match.end())


def _address_after(match: re.Match[str]) -> Span | None:
    """A number with a name beside it, after a label such as "my address is"."""
    if re.search(_NOT_POSTAL, before(match.string, match.start(), 10)):
        return None
    found = re.match(
        r"(?i:[ :=\"]{1,4}"
        r"(?:(?:is|to|es|é|est|ist|è|l[aà]|au|in der|in|now|my|de|t[oô]i)[: ]+){0,3})"
        rf"((?:(?i:flat|apt|unit|s[oố]) )?{_HOUSE},? ({WORD}) {WORD}"
        rf"|({WORD})(?: {WORD}){{0,3}},? {_HOUSE}(?=,| \d{{4}}))",
        after(match.string, match.end()),
    )
    if not found or not _is_street_name(re.sub(r"[\d,]", "", found[1]).strip() + " "):
        return None
    if is_everyday(name := found[2] or found[3]) and name.islower():
        return None
    return _whole_address(match.string, *moved(found.span(1), match.end()))


def _postcode_after(match: re.Match[str]) -> Span | None:
    found = re.match(
        rf"[ :=]{{1,3}}(?:(?:is|es|é|est|ist|to) )?({_POSTCODE}|\d{{4,6}}(?:-\d{{3,4}})?\b)",
        after(match.string, match.end()),
    )
    return moved(found.span(1), match.end()) if found else None


def _post_box(match: re.Match[str]) -> Span:
    return _whole_address(match.string, *match.span())


def _unspaced(middle: str, head: str, tail: str) -> Detector:
    def confirm(match: re.Match[str]) -> Span | None:
        town = re.search(head, before(match.string, match.start(), 40))
        return (match.start() - len(town[0]), match.end()) if town else None

    # Hints are also matched against Latin-1 bytes, where a range of wider characters cannot work.
    hint = re.sub(r"\[[^ -~]-[^ -~]\]", "[^ 0-9]", middle)
    return Detector("ADDRESS", f"(?:{middle.replace('+', '{1,8}')}){tail}", hint, confirm)


_BOX = rf"{labels('po box, p.o. box, postfach, apartado, caixa postal, postbus')} \d+"
_NUMBERED = rf"{_STREET_ENDINGS} ?(?:N[or][.:] ?)?\d"
_VIA = r"\b[Vv]ia (?:d[a-z']+ ?)?[A-Z]"

ADDRESSES = (
    Detector(
        "ADDRESS", rf"(?<= ){labels(_STREETS)}\b", rf" {labels(_STREETS)}\b", _number_then_street
    ),
    Detector(
        "ADDRESS",
        rf"(?<= )(?i:{_MAYBE_STREETS})\b",
        rf" (?i:{_MAYBE_STREETS})\b",
        _number_then_named_place,
        prefilter=rf"\d[A-Za-z]?,? (?:[^ ]+ ){{1,3}}(?i:{_MAYBE_STREETS})\b",
    ),
    after_label("ADDRESS", _STREETS_FIRST, _street_first, "[ .]"),
    Detector(
        "ADDRESS",
        rf"{_VIA}[a-zà-ù]{{1,20}}(?: [A-Z][a-zà-ù]{{1,20}}){{0,3}},? {_HOUSE}\b(?!\.\d)",
        _VIA,
        _italian_street,
        prefilter=_VIA + THEN_DIGIT,
    ),
    Detector(
        "ADDRESS",
        rf"{_NUMBERED}\d{{0,3}}[A-Za-z]?(?:[/-]\d{{1,3}})?\b",
        _NUMBERED,
        _street_then_number,
    ),
    after_label("ADDRESS", _CUES, _address_after, THEN_DIGIT),
    Detector("ADDRESS", _BOX, _BOX, _post_box),
    after_label("ADDRESS", _POSTCODES, _postcode_after, THEN_DIGIT),
    *(_unspaced(*parts) for parts in _UNSPACED_ADDRESSES),
)
