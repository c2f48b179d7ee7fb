import itertools

import pytest

from authoring.temper.conditions import CRASHES, ConditionError, evaluate, parse

SOUND = [
    "(s or '').strip().lower() in ('tea', 'rice')",
    "s not in {'tea', None} and s != ''",
    "n is not None and 1 <= n < 13",
    "not n or n % 2 == 0 and -n < +3",
    "n * 2 + 1 > n / 4 - n // 3",
    "n / (n - 2) > 1",
    "n ** 2 > 3 and round(n / 3, 1) == 0.7",
    "(n if s else 0) > 1",
    "any(word in (s or '').lower() for word in ('te', 'ic') if word)",
    "all([len(tag) > 1 for tag in tags])",
    "sum([bool(s), n is True, n is not False]) >= 2",
    "s.startswith(('t', 'r')) or s.endswith('a') or s[:2] == 'Te' or s[-1] == ' '",
    "s.replace('-', '_').split('_')[0] == 'tea'",
    "{'tea': 1, 'rice': 2}.get(s, 0) > 1",
    "isinstance(n, (int, float)) and max(abs(n), 1) > min(2, int(n))",
    "set(tags or []) & {'a'}",
    " (n == 2  # a comment\n or s == 'tea') ",
    "len([tag for tag in tags if tag != 'a']) > 0 and s.find('e') > 0",
    "s.partition('-')[0] == s.rsplit('-', 1)[-1] or sorted(tags) == ['a', 'bc']",
    "n in range(-1, 13)",
    "True",
]
REFUSED = [
    "__import__('os').system('true')",
    "open('x')",
    "s.__class__",
    "s.format(n)",
    "s.lower",
    "(lambda: 1)()",
    "(x := 1)",
    "f'{s}'",
    "b'a' == s",
    "[c for c in s]",
    "any(a for b in tags for a in b)",
    "any(any(a for a in b) for b in tags)",
    "any(len(n) for len in tags)",
    "max(tags, key=len)",
    "max(*tags)",
    "{**s}",
    "9 ** 9 ** 9",
    "(n ** 4) ** 4",
    "1 << n",
    "n in range(n)",
    "n in range(999999999)",
    "sorted(tags) * 999999999",
    "'a' * 999999999",
    "[0] * n",
    "str(n) * 999999999",
    "'%999999999d' % n",
    "round(n, -999999999)",
    "s" + ".replace('a', 'aaaaaaaaaa')" * 9,
    "s.replace('', s)",
    "s is 'tea'",
    "1e999 > n",
    "unknown > 1",
    "n > 1; import os",
    "n) or (s",
    "n, s",
    "",
    "not " * 100 + "n",
    "(" * 4000 + "n" + ")" * 4000,
    "n or " * 3000 + "n",
]


def outcome(calculate, *arguments):
    try:
        return calculate(*arguments)
    except CRASHES:
        return "raises"


@pytest.mark.parametrize("source", SOUND)
def test_an_allowed_condition_has_the_value_that_python_gives(source):
    condition = parse(source, ["s", "n", "tags"])
    texts, numbers = (None, "", "tea", " Tea ", "rice", "tea-pot"), (None, 0, 2, 2.5, 13, True)
    for s, n, tags in itertools.product(texts, numbers, (None, [], ["a", "bc"])):
        values = {"s": s, "n": n, "tags": tags}
        assert outcome(evaluate, condition, values) == outcome(eval, f"({source}\n)", {**values})


@pytest.mark.parametrize("source", REFUSED, ids=lambda source: source[:40])
def test_anything_else_is_refused(source):
    with pytest.raises(ConditionError):
        parse(source, ["s", "n", "tags"])


@pytest.mark.parametrize("value", ["text", [0], 10**200])
def test_a_value_cannot_make_arithmetic_large(value):
    assert outcome(evaluate, parse("n * 999999999", ["n"]), {"n": value}) == "raises"
