"""Checks for false positives: text that looks like a secret or a personal detail but is not."""

import ipaddress
import re

from miner.text.detectors.detector import Span, after, before
from miner.text.detectors.words import is_everyday, words

_PUBLIC_RESOLVERS = words("8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 208.67.222.222 1.2.3.4")
# Accounts that come with a system or an image, and the placeholder names used in manuals.
_GENERIC_ACCOUNTS = words("""
    admin administrator all app appuser azureuser bitnami build builder ci circleci codespace coder
    container debian default deploy deployer dev developer docker ec2-user foo git gitlab-runner
    gradle guest jenkins jovyan linuxbrew me myuser name node nonroot opc pi postgres public root
    runner runneradmin runner~1 sagemaker-user shared site test travis ubuntu user username vagrant
    vscode vsts web worker www www-data you yourname yourusername airflow hadoop spark
""")
_PLACEHOLDER = (
    r"\$[{(].*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$env:.*|%\w+%|\{.*|<.*|\[REDACTED.*|[*xX.•…]{3,}|%s|\?"
    r"|(?i:(?:your|my)[_-].*|.*[_-]here)|[A-Z]+(?:_[A-Z]+)*_(?:PASSWORD|TOKEN|KEY|SECRET|PASS)"
)
_CODE = (
    r"(?:[A-Za-z_]+\.)*[A-Za-z_]+[(\[](?:[\"'a-zA-Z_)].*)?"
    r"|(?:os|process|self|this|req|request|config|settings|env|args|var|secrets|props|user|form|"
    r"data|params|options|ctx|body|response|res|import)\.[A-Za-z_.]+!?"
    r"|[A-Za-z_]*(?:_password|_token|_secret|_key|[a-z](?:Password|Token|Secret))|await|SecretStr"
)
_NUMBERED_THINGS = (
    r"order|invoice|inv|ticket|case|ref|reference|tracking|track|parcel|package|shipment|awb|waybill|"
    r"booking|reservation|confirmation|transaction|txn|payment|receipt|po|sku|isbn|ean|upc|gtin|"
    r"barcode|serial|imei|item|product|part|batch|job|run|build|pipeline|workflow|pr|issue|id|ids|"
    r"pid|seed|timestamp|epoch|offset|size|limit|max|count|total|amount|value|row|record|error|code|"
    r"claim|policy|quote|rma|return|refund|vat|ein|cnpj|siret|abn|aws|int|pedido|factura|fatura|"
    r"commande|facture|colis|bestellung|bestellnummer|rechnung|rechnungsnummer|sendungsnummer|"
    r"auftrag|ordine|fattura|bestelling|đơn|don hang|thuế|thue|mst|mã|заказ|заказа"
)
_THING_LABEL = rf"(?<![^\W_])(?:{_NUMBERED_THINGS})(?![^\W_])|订单|訂單|单号|注文|주문"
_PERSONAL_LABEL = (
    r"phone|\btel|mobile|\bcell|\bcall|\bring\b|\btext|\breach|contact|whatsapp|\bsms|\bfax|zalo|"
    r"s[dđ]t|tho[aạ]i|gọi|liên hệ|my number|card|visa|amex|tarjeta|carte|cartão|karte|thẻ|celular|"
    r"телефон|电话|電話|手机|전화"
)
_MEASURE = r" ?(?:bytes|ms|ns|seconds|rows|records|tokens|items|vnd|usd|đ|đồng)\b"
_DIGEST_LABEL = (
    r"(?i)(?:md5|sha-?\d*|(?:check|md5|sha\d{0,3})sum|hash|digest|etag|integrity|commit|(?:trace|request|correlation|span|"
    r"build|job|run|container|image)(?:[ _-]?id)?|traceparent)"
    r"(?: (?:of|for)(?: [\w.-]+){1,3})?(?: is| was| should be)?[\"':= ]{1,4}$"
)


def is_placeholder(value: str) -> bool:
    """Whether it is a placeholder (`$TOKEN`, `<password>`, `****`) or code that gets the value."""
    return re.fullmatch(f"{_PLACEHOLDER}|{_CODE}", value) is not None


def is_harmless_value(text: str, span: Span) -> bool:
    """Whether the value is a placeholder, a type name, or the start of a sentence."""
    value = text[slice(*span)][:200]
    if is_placeholder(value):
        return True
    is_quoted = before(text, span[0], 1) in ("'", '"')
    goes_on = re.match(r" [^\W\d]", after(text, span[1], 2))
    if value.lower() in ("secret", "admin", "test", "pass", "password") and not goes_on:
        return False  # weak passwords, but people do use them
    return value.isalpha() and len(value) > 1 and not is_quoted and is_everyday(value)


def is_harmless_login(text: str, span: Span) -> bool:
    user, _, password = text[slice(*span)][:200].partition(":")
    is_sample = user.lower() in ("user", "username") and password.lower() in ("pass", "password")
    return is_sample or is_placeholder(password or user) or (user == "git" and not password)


def is_generic_address(text: str, span: Span) -> bool:
    """Whether the IP address identifies nobody: loopback, private, a netmask, a public resolver."""
    written = text[slice(*span)]
    address = ipaddress.ip_address(written)
    if address.is_loopback or address.is_unspecified or address.is_multicast:
        return True
    if address.version == 6:
        return written == "fe80::1"
    is_range = written.endswith(".0") and after(text, span[1], 1) == "/"
    is_private = re.match(r"10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.", written)
    is_fixed = address.is_link_local or address.is_reserved or written in _PUBLIC_RESOLVERS
    is_version = re.match(r"\d\d?\.\d\d?\.", written) and re.search(
        r"(?i)version|firmware|upgrad|downgrad|bump|\.dll|nuget|driver", before(text, span[0], 50)
    )
    return bool(is_range or is_private or is_fixed or is_version)


def is_generic_account(text: str, span: Span) -> bool:
    return text[slice(*span)].lower() in _GENERIC_ACCOUNTS


def is_impersonal_number(text: str, span: Span) -> bool:
    """Whether the number identifies or measures a thing, such as an order, and not a person.

    The nearest keyword before the number decides, unless it has a unit or is an integer limit.
    """
    number, lead = text[slice(*span)], before(text, span[0], 40)
    if re.match(_MEASURE, after(text, span[1], 10)) or _is_limit(number):
        return True
    # A label does not apply beyond another number, and "orderId" is split into two words.
    lead = re.sub("(?<=[a-z])(?=[A-Z])", " ", re.split(r"\d{4} |\]", lead)[-1]).lower()
    things = list(re.finditer(_THING_LABEL, lead))
    if not things or re.search(_PERSONAL_LABEL, lead[max(0, things[-1].start() - 6) :]):
        return False
    between = re.findall(r"[^\W\d_]+", lead[things[-1].end() :])
    is_dialled = "(" in number or not number.isdigit()
    return len(between) <= (1 if is_dialled else 3) and not {"to", "at", "on", "with"} & {*between}


def _is_limit(number: str) -> bool:
    """Whether it is an integer limit such as 2147483647, which programs print on overflow."""
    return number.isdigit() and any(
        abs(int(number) - 2**bits) <= 1 for bits in (31, 32, 33, 53, 63)
    )


def is_digest(text: str, span: Span) -> bool:
    is_integrity = re.match("sha(?:1|256|384|512)-", after(text, span[0], 7))
    return bool(is_integrity or re.search(_DIGEST_LABEL, before(text, span[0], 50)))
