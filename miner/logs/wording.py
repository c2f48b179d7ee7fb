"""What a message's words say about its place in a conversation. Spelled as in keys."""

import re

from miner.text.keys import NUMBER_TOKEN, key_of

_REPLIES = """
    y, n, yes, yeah, yep, yup, no, nope, ok, okay, k, sure, fine, good, great, perfect, nice, cool,
    right, correct, exactly, agreed, alright, all right, approved, confirm, confirmed, done, lgtm,
    sounds good, looks good, looks good to me, that works, thats fine, thats right, got it, thanks,
    thank you, thx, please, pls, go, go on, go ahead, go for it, go with, lets go, carry on,
    keep going, continue, proceed, resume, next, do it, do that, do so, lets do it, lets do that,
    please do, try again, retry, again, stop, wait, cancel, never mind, nevermind, skip, both, all,
    all of them, option, number, the first, the second, the third, the last, first, second, third,
    one, two, three, that one, a, b, c, d, and, then, now, just, hmm,
    co, khong, vang, da, u, uh, um, oke, duoc, dung, roi, dong y, tiep, tiep tuc, lam di, lam tiep,
    cu lam, thu lai, cam on, di, nhe, nha, ban, si, oui, ja, nein, non, gracias, merci, danke,
    weiter, continua, 好, 好的, 是, 是的, 继续, 谢谢, はい, 続けて
"""
_FOLLOW_UPS = frozenset({*map(key_of, _REPLIES.split(",")), NUMBER_TOKEN})
_LONGEST_FOLLOW_UP = 60
_MOST_WORDS_IN_A_REPLY = 4

_FILLERS = """
    a an the this that these those it its i me my we us our you your of to for in on at by with
    from into as and or but so is are was be do does can could would will should please just no not
    dont meant mean want need like actually instead again some all what how up out
    cho cua cac nhung mot nay do la va voi toi minh ban giup hay di nhe khong
"""
_FILLER_WORDS = frozenset(_FILLERS.split())
# Such an opening moves on to the next step, which often is about the same things.
_MOVES_ON = re.compile(
    r"(?:(?:ok|okay|and) )?(?:now|then|next|also|thanks|thank you|great|good|perfect|bay gio)\b"
)
_COMPARED_CHARACTERS = 1000


def is_follow_up(text: str) -> bool:
    """Whether it only answers the agent, as "yes", "ok go ahead" and "2" do."""
    if not text.strip() or len(text) > _LONGEST_FOLLOW_UP:
        return False
    if not any(map(str.isalnum, text)):
        return True
    words = key_of(text).split()
    ends = {0}  # where a run of replies can end
    for end in range(1, len(words) + 1):
        starts = ends.intersection(range(end - _MOST_WORDS_IN_A_REPLY, end))
        if any(" ".join(words[start:end]) in _FOLLOW_UPS for start in starts):
            ends.add(end)
    return len(words) in ends


def asks_again(first: str, second: str) -> bool:
    """Whether they share two content words: half of the shorter, a quarter of the longer."""
    keys = [key_of(text[:_COMPARED_CHARACTERS]) for text in (first, second)]
    if _MOVES_ON.match(keys[1]):
        return False
    fewer, more = sorted(map(_content_words, keys), key=len)
    return keys[0] == keys[1] or len(fewer & more) >= max(2, len(fewer) / 2, len(more) / 4)


def _content_words(key: str) -> set[str]:
    words = set(key.split()) - _FILLER_WORDS
    return {word.removesuffix("s") for word in words if word[0].isalnum()}
