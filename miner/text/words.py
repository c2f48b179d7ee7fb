"""Words that decide whether two close phrases ask for the same thing, spelled as in keys."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English, Vietnamese, German, French, Spanish and Portuguese, Russian.
NEGATIONS = _words(
    "no not never without cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt "
    "shouldnt couldnt hasnt havent khong ko dung chua nicht kein keine ohne pas sans jamais "
    "nunca sin nao sem не нет без"
)
UNSPACED_NEGATIONS = ("不", "没", "别", "未", "ない", "ません", "ไม่")

# Courtesies that stand before the opening verb.
OPENERS = _words(
    "please pls plz kindly hi hey hello ok okay so now just can could would will you u i we id "
    "want need like to help me us lets let go ahead and hay vui long giup toi minh em ban oi nho"
)

# In a skill's name, these join its words and say nothing themselves.
NAME_GLUE = _words("to of for and the in on with from")

# Real words one edit from a negation.
_LOOK_ALIKES = {
    "cant": "can want",
    "never": "ever",
    "not": "now note got",
    "no": "do to go so now on",
    "dont": "done",
    "wont": "want",
    "chua": "cua sua",
    "kein": "ein",
    "keine": "eine",
}
LOOK_ALIKES = frozenset(
    pair
    for negation, words in _LOOK_ALIKES.items()
    for word in words.split()
    for pair in ((negation, word), (word, negation))
)
