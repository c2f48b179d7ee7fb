"""Helpers for labels that introduce a detail ("password"), and lists of everyday words."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from miner.text.detectors.detector import Detector, Span

_SPACED_LETTER = "[A-Za-zÀ-ÖØ-öø-ӿḀ-ỿ]"
# Like `\b`, but a label may touch a digit, an underscore, or a script without spaces.
EDGE = f"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))"
LETTER = r"(?:[^\W\d_]|[\u0900-\u0963\u0e31-\u0e4e])"  # `\w` lacks Hindi and Thai vowel signs
WORD = rf"{LETTER}+(?:['’-]{LETTER}+)*"
THEN_DIGIT = "(?s:.)*[0-9]"


def labels(listed: str) -> str:
    """A regex for any of the phrases, in either case and with or without accents.

    It is also valid as a hint. Phrases are separated by commas. A space in a phrase also matches
    `_` and `-`, as in a field name.
    """
    phrases = sorted((" ".join(phrase.split()) for phrase in listed.split(",")), reverse=True)
    plain = "|".join("".join(map(_spellings, p)) for p in phrases if p[0].isascii())
    other = "|".join("".join(map(_spellings, p)) for p in phrases if not p[0].isascii())
    return "(?i:{})".format("|".join(filter(None, (plain and rf"(?:\b|_)(?:{plain})", other))))


@cache
def _spellings(letter: str) -> str:
    if letter.isascii():
        return {" ": "[ _-]?", ".": r"\.", "'": "['’]?"}.get(letter, letter)
    bare = {"đ": "d", "ł": "l", "ı": "i"}.get(letter, unicodedata.normalize("NFD", letter)[0])
    spellings = {letter, letter.upper()[0], bare if bare.isascii() else letter}
    return f"[{''.join(sorted(spellings))}]"


def after_label(
    kind: str, listed: str, confirm: Callable[[re.Match[str]], Span | None], then: str = ""
) -> Detector:
    """A detector that matches only a label. `confirm` then finds the value in the text nearby."""
    label = labels(listed)
    return Detector(kind, EDGE + label + EDGE, label, confirm, prefilter=label + then)


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Function words (articles, pronouns, prepositions) of the languages that have labels.
_GRAMMAR = words("""
    a about above after again against ago ain't all almost along already also although always am an
    and another any anymore anyone anything anyway anywhere are aren't arent around as asap at away
    back be because been before behind being below between both btw but by can can't cannot cant
    could couldn't did didn't didnt do does doesn't doesnt don't done dont down during each either
    else enough etc even ever every everything everywhere few for from fyi had has hasn't have
    haven't he hello her here hers hey hi him his how however i i'd i'll i'm i've if im in inside
    instead into is isn't isnt it it's its ive just kind kinda less lol many may maybe me might mine
    more most much must my neither never next no nobody none nope nor not nothing now nowhere of off
    often oh ok okay on once one only onto or other our ours out outside over per please pls plz
    quite rather same she should since so some somehow someone something sometimes somewhere soon
    sorry still such than thank thanks that that's thats the their them then there these they this
    those though through thx to today tomorrow tonight too twice under unless until up upon us very
    via vs was wasn't we were what what's whatever whats when where whether which while who whose
    why will with within without won't wont would yeah yes yesterday yet you your yours
    al como con cuando de del desde donde el ella en es esta está este estoy gracias hola la las lo
    los mi mis muy necesito para pero por porque que quiero se sin su tengo un una y ya yo
    ao com da das dos e é em estou eu meu minha muito na não nao nas nos obrigada obrigado os ou
    pra preciso quero tenho um uma
    à au aux avec c'est ce cette dans des du elle est et il j'ai je le les ma mais merci mes mon ne
    pas plus pour qui sont sur svp toujours très trop une vous
    aber auf aus bei bin bitte danke das dem den der die ein eine einen für habe ich immer ist jetzt
    kein leider mein meine meinem mit nach nicht noch oder schon sehr seit sie und vom von wie wird
    wurde zu zum zur
    che è grazie ho mia mio non sono stata stato troppo vorrei dat een het ik mijn niet voor
    ale jest nie proszę się och inte är jag bir değil için ve yang saya tidak sudah mau dari tolong
    ạ bị cần cho có của đã đang để được gì giúp khong không là mình muốn này nhé nha rồi tôi và với
    а без был в для и или как на не но пожалуйста уже у что это я है हूँ और गलत नहीं hai hain aur
""")
# Words that often follow a label in place of a value, as in "my password is wrong".
_REMARKS = words("""
    able absent accept access account accounts active add address admin agent alphanumeric
    ambiguous api app ask authentication auth automatic available awful bad balance bank best better
    big blank block book borked box broke broken bug buggy build busted button call cancel card
    case change characters check clear code column come common complex config confirm continue
    correct create critical current customer cut data database dead default delete deliver deploy
    different difficult digits disable display doc docs due duplicate easy edit email empty enter
    env error errors expire expires expiry fail fails failure fake false faulty field fields file
    files find fine first fix flow forgot forgotten form format found free frozen function get gets
    give given go goes going gone good got great guessable handler hard hash help hidden hold
    important inactive incomplete incorrect input insecure invalid invisible issue issues keep
    keeps kept key know known last later leave left length let like limit link list lock log login
    logic long look looks lost lowercase made make manager mandatory match max mean means merge
    message min minimum mismatch misspelt misspelled model module money name necessary need needs
    new nil null number numeric obsolete old open optional order page parameter pass password past
    pay payment phone pin plain plaintext policy present private problem prompt protection public
    put random read ready recovery refund remove request require reset resets return review right
    rotation rule rules run safe said save say says screen secret secure see seem seems send
    sensitive sent server service set settings setup short show shown shows similar simple size
    slow small spelt stale start state status stolen stop store strength strong stuck support sure
    system table take team tell temporary terrible test tests text think time times token told
    transfer true try type typo unavailable unclear undefined unique unknown unreadable unsafe
    unset unusable update uppercase urgent use used useless user username users using valid
    validation value variable verify visible wait want weak weird work works write written wrong
    any bool boolean bytes char int integer object str string varchar
    actually apparently badly clearly correctly currently definitely exactly finally incorrectly
    likely obviously probably properly really suddenly totally usually wrongly
    day days hour hours minute minutes week weeks month months year years mile miles km step steps
    bloqueada bloqueado caducada corta correcta correcto débil demasiado equivocado errada errado
    erróneo expirada fraca incorrecta incorrecto incorreta incorreto inválida invalida mal
    obligatoria obrigatória segura válida vencida
    bloqué court erroné expiré faible faux incorrecte invalide obligatoire oublié perdu refusé
    requis
    abgelaufen erforderlich falsch gesperrt korrekt kurz leer richtig sicher ungültig vergessen weg
    bloccata errata errato sbagliata sbagliato scaduta fout geblokkeerd onjuist verkeerd verlopen
    błędne nieprawidłowe fel yanlış hatalı salah sai đúng bao galat неверный неправильно
    неправильный
""")
# Names and common passwords that end in -ed or -ing, as verbs do.
_NOT_VERBS = words("""
    ahmed alfred fred jared javed mildred mohamed mohammed muhammed syed
    irving fleming sterling harding manning
""")
_VERB = re.compile("[a-z-]{2,}[^e]ed|[a-z-]{3,}ing")


def is_grammar(word: str) -> bool:
    return word.lower().replace("’", "'") in _GRAMMAR


def is_everyday(word: str) -> bool:
    """Whether the word is more likely ordinary prose than a name or a password."""
    word = word.lower()
    is_verb = bool(_VERB.fullmatch(word)) and word not in _NOT_VERBS
    return is_verb or is_grammar(word) or word in _REMARKS or word.split("-")[-1] in _REMARKS


# Linking words, which may come between a label and its value without changing the meaning.
LINKS = words("""
    is was are it's its it being be should reads as of to my our his her their the new old current
    no nr num number numbers nbr n nº n° card code here actually now still just
    es é e est ist lautet è är er to jest de del do da la el le mi meu minha mon mein
    número numero numéro nummer numer nomor nomer numarası numaram saya adalah
    là la số so của cua tôi toi mình minh em hai это номер мой моего серия है नंबर संख्या هو هي رقم
""")
# A number after one of these words belongs to that word, whatever label came earlier.
OTHER_NUMBERS = words("""
    order orders invoice ticket case ref reference tracking error errors status line lines port
    issue pr build version commit job run row rows record records transaction application booking
    sku amount balance limit fee charged paid pay sent timeout regex format pattern length column
    table migration flight pnr policy claim serial parcel code customer member since for times
    by about than phone call request id
""")
