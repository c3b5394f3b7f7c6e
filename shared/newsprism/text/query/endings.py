"""The case endings that languages give to names.

Each entry lists what may replace the last letter of a romanised name: `a` is for names such as
Tesla, `o` for Poroshenko, `y` for Zelensky and Morawiecki, and so on. The endings under `+` are
added to a name that ends in a consonant, and those under `*` to any name.
"""

from collections import defaultdict
from functools import cache

from newsprism.text.transliteration import (
    compute_phonetic_key,
    get_script,
    get_script_family,
    romanise,
)

_CZECH_POSSESSIVE = "ův ova ovo ovu ovy ově ovi ových ovým ovými ovou ové ovho ovej ovom ovmu"
_SLOVENE_ENDINGS = "a o e i u em ega emu ih im imi oj om og"
_SLOVENE_POSSESSIVE = " ".join(
    stem + ending for stem in ("ov", "ev", "jev") for ending in ("", *_SLOVENE_ENDINGS.split())
)
_CYRILLIC_ADJECTIVE = "ого ому ым им ом ий ый ія ия"

_ENDINGS: dict[str, dict[str, str]] = {
    "pl": {
        "+": "a u owi em iem ie zie owie ów",
        "a": "y i ę ą ie e zie",
        "o": "i ę ą y",
        "e": "ea eowi em eem eu a u",
        "i": "iego iemu im",
        "y": "ego emu ym iego iemu im",
        "t": "cie",
        "ta": "cie",
        "ka": "ce",
        "ko": "ce",
        "r": "rze",
        "ra": "rze",
        "ek": "ka kowi kiem",
    },
    "cs sk": {
        "+": f"a u e i em om {_CZECH_POSSESSIVE}",
        "a": f"y u e ou em {_CZECH_POSSESSIVE}",
        "o": f"a u em om {_CZECH_POSSESSIVE}",
        "e": f"ea em eem eovi eho u {_CZECH_POSSESSIVE}",
        "i": "iho imu im iová iové iovou ého ému ým",
        "y": "yho ymu ym ého ému ém yová yové yovou",
        "*": "ová ové ovou",
        "ek": "ka kovi kem",
        "el": "la lovi lem",
    },
    "sl hr bs sr": {
        "+": f"a u om em ja ju jem {_SLOVENE_POSSESSIVE}",
        "a": f"e i o u om in ina ine {_SLOVENE_POSSESSIVE}",
        "o": f"a u om {_SLOVENE_POSSESSIVE}",
        "e": f"ea eu eom eem eja eju ejem a u om {_SLOVENE_POSSESSIVE}",
        "el": "la lu lom lov lova love lovi lovo",
        "i": "ija iju ijem ijev ega emu im og om",
        "y": "yja yju yjem yjev ega emu im og om",
    },
    "ru uk be sr kk ky tg mn": {
        "+": "а у ом е я ю ем ым им і ові еві",
        "a": "ы и е у ой ю ей ою і",
        "o": "а у ом ові",
        "e": "а у ом ем",
        "i": _CYRILLIC_ADJECTIVE,
        "y": f"{_CYRILLIC_ADJECTIVE} я ю ем е",
        "iy": _CYRILLIC_ADJECTIVE,
        "ia": "ии ию ией ії ією",
        "ya": "и ю ей ї єю",
    },
    "de nl sv da no nb nn af": {"*": "s"},
    "fi": {
        "+": "in ia ille illa ilta ista issa iin iksi",
        "*": "n a lle lla lta sta ssa an ksi ta",
    },
    "et": {"+": "i ile il ilt ist is iga it", "*": "le l lt st s ga t"},
    "hu": {
        "*": "t nak nek val vel ról ről tól től ra re ban ben hoz hez nál nél ért ék ba be",
        "+": "ot et at on en",
    },
    "lt": {"+": "as o ui ą u is io iui iu", "a": "os ai oje"},
    "lv": {"+": "s a am u e es ei i", "a": "as ai u am"},
    "ro": {"+": "ul ului", "a": "ei"},
    "sq": {"+": "i it in", "a": "ës ën"},
    "el": {"s": "_", "a": "ας"},
    "hy": {"*": "ը ի ին ն"},
    "ka": {"+": "ი ის ს მა"},
    "bn": {"*": "ের র কে"},
    "ta": {"*": "ின் ுக்கு ை"},
}
# An ordinary word, typed in lower case, also finds its plural in these languages.
_PLURALS = {"en fr es pt ca": {"+": "s es", "*": "s", "y": "ies"}}

_VOWELS = "aeiouy"


def get_inflections(name: str, language: str, plural: bool) -> dict[str, frozenset[str]]:
    """Return the endings for each stem of the romanised `name`, which is itself a stem."""
    table = _build_ending_table(language, plural)
    added = table.get("*", frozenset()) | {""}
    if name[-1] not in _VOWELS:
        added |= table.get("+", frozenset())
    stems = {name: added}
    for suffix_length in (1, 2):
        if len(name) - suffix_length >= 3 and name[-suffix_length:] in table:
            stems[name[:-suffix_length]] = table[name[-suffix_length:]]
    return stems


def compute_ending_keys(name: str, family: str) -> dict[str, set[str]]:
    """Return, for each stem of `name`, the phonetic keys of its endings in the script `family`."""
    keys: dict[str, set[str]] = defaultdict(set, {name: {""}})
    for language in _list_languages(family):
        for stem, endings in get_inflections(name, language, plural=True).items():
            keys[stem].update(map(compute_phonetic_key, endings))
    return keys


@cache
def _list_languages(family: str) -> list[str]:
    """Return one language for each ending table that is written in the script `family`."""
    return [
        codes.split()[0]
        for codes, endings in (_ENDINGS | _PLURALS).items()
        if get_script_family(get_script(max(endings.values(), key=len))) == family
    ]


@cache
def _build_ending_table(language: str, plural: bool) -> dict[str, frozenset[str]]:
    table: dict[str, frozenset[str]] = {}
    for codes, endings in (_ENDINGS | _PLURALS if plural else _ENDINGS).items():
        for name_suffix, ending_list in endings.items() if language in codes.split() else ():
            romanised = {romanise(ending).strip("_") for ending in ending_list.split()}
            table[name_suffix] = table.get(name_suffix, frozenset()) | romanised
    return table
