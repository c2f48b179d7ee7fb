"""SQL that reads routes, confidences and counts from text, as people spell them."""

from miner.logs.adapter import ROUTE_SEPARATOR

_MOST_COUNT = 10**12


def filled(text: str) -> str:
    """The trimmed text; NULL for each way in which an export spells an empty cell."""
    bare = f"trim({text}, ' ' || chr(9) || chr(160))"
    empty = r"'', '-', 'null', 'none', 'nan', 'nat', 'na', 'n/a', '#n/a', '\n'"
    return f"if(lower({bare}) IN ({empty}), NULL, {bare})"


def routes(text: str) -> str:
    """A name, an object with a name, or a list of either in JSON's or Python's spelling."""
    as_json = f"coalesce(try_cast({text} AS JSON), try_cast(replace({text}, '''', '\"') AS JSON))"
    name = (
        "if(json_type(one) = 'OBJECT', coalesce(one ->> 'name', one ->> 'skill_name', "
        "one ->> 'skill', if(one IN ('{}'), NULL, one::VARCHAR)), one ->> '$')"
    )

    def joined(values: str) -> str:
        names = f"list_transform({values}, lambda one: {name})"
        return f"array_to_string({names}, chr({ord(ROUTE_SEPARATOR)}))"

    return f"""CASE WHEN {text}[1] NOT IN ('[', '{{') THEN {text}
        WHEN {as_json} IS NULL THEN {text}
        WHEN {text}[1] = '[' THEN {joined(f"json_extract({as_json}, '$[*]')")}
        ELSE {joined(f"[{as_json}]")} END"""


def number(text: str) -> str:
    spelled = "０１２３４５６７８９．,% \u00a0\u202f"
    digits = f"translate({text}, '{spelled}', '0123456789..')"
    return f"coalesce(try_cast({text} AS DOUBLE), try_cast({digits} AS DOUBLE))"


def confidence(text: str, *, out_of_100: bool) -> str:
    value = number(text)
    return f"if({out_of_100} OR suffix({text}, '%'), round({value} / 100, 12), {value})"


def count(text: str) -> str:
    """NULL unless a whole number. `1.000` could be one or a thousand, so it is neither."""
    return rf"""CASE
        WHEN regexp_full_match({text}, '[1-9]\d{{0,2}}\.\d{{3}}') THEN NULL
        WHEN regexp_full_match({text}, '[1-9]\d{{0,2}}([,.''\pZ]\d{{3}}){{1,3}}')
            THEN regexp_replace({text}, '\D', '', 'g')::BIGINT
        WHEN {number(text)} BETWEEN 0 AND {_MOST_COUNT} AND {number(text)} % 1 = 0
            THEN {number(text)}::BIGINT END"""
