"""The names of languages, countries, months and weekdays, from the Unicode CLDR."""

import re
import unicodedata
from functools import cache, lru_cache

# Names are recognised in these languages. Where one name means two months, the earlier language
# wins. Croatian is left out because its month names mean other months in Polish and Czech.
LANGUAGES = "en es pt fr de it nl sv da nb fi pl cs ro hu tr ru uk bg el id ar hi zh ja ko"
NON_LANGUAGE_CODES = {"und", "mul", "zxx"}
NON_COUNTRY_CODES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}

# Spellings that GDELT and Meltwater use and the CLDR lacks.
LANGUAGE_ALIASES = {
    "sinhalese": "si", "bengali": "bn", "farsi": "fa", "tagalog": "tl", "oriya": "or",
}  # fmt: skip
COUNTRY_ALIASES = {
    "uk": "GB", "great britain": "GB", "united states of america": "US", "uae": "AE",
    "turkey": "TR", "czech republic": "CZ", "slovak republic": "SK", "macedonia": "MK",
    "hong kong": "HK", "macau": "MO", "macao": "MO", "mainland china": "CN", "myanmar": "MM",
    "burma": "MM", "ivory coast": "CI", "cote d’ivoire": "CI", "palestine": "PS",
    "russian federation": "RU", "republic of korea": "KR", "korea, republic of": "KR",
    "viet nam": "VN", "bosnia-herzegovina": "BA", "swaziland": "SZ", "east timor": "TL",
    "democratic republic of the congo": "CD", "republic of the congo": "CG",
}  # fmt: skip


@lru_cache(maxsize=1024)
def parse_language_code(name: str) -> str | None:
    """Return the shortest ISO 639 code for `pt-BR`, `por`, `Portuguese` or `português`."""
    name = _normalize_name(name)
    if name in _load_language_codes():
        return _load_language_codes()[name]
    first_word = re.split(r"[-_ (,]", name)[0]
    return _load_language_codes().get(first_word) or _load_native_language_names().get(first_word)


@lru_cache(maxsize=1024)
def parse_country_code(name: str) -> str | None:
    """Return the ISO 3166-1 alpha-2 code for `ie`, `IRL` or `Ireland`."""
    name = _normalize_name(name).replace(" and ", " & ").replace("'", "’")
    return _load_country_codes().get(name.removeprefix("the "))


@lru_cache(maxsize=1024)
def parse_month(word: str) -> int | None:
    """Return the month number, from 1, that `word` names or abbreviates."""
    return 9 if word.casefold() == "sept" else _parse_calendar_name(word, "months")


@lru_cache(maxsize=1024)
def parse_weekday(word: str) -> int | None:
    """Return the weekday number, with Monday as 0, that `word` names or abbreviates."""
    return _parse_calendar_name(word, "days")


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).replace(".", "").strip().casefold()


def _parse_calendar_name(word: str, unit: str) -> int | None:
    numbers = (_load_calendar_names(code, unit).get(word.casefold()) for code in LANGUAGES.split())
    return next((number for number in numbers if number is not None), None)


@cache
def _load_calendar_names(language: str, unit: str) -> dict[str, int]:
    from babel import Locale

    return {
        name.casefold().rstrip(".").removesuffix("-feira"): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in getattr(Locale(language), unit)[context][width].items()
    }


@cache
def _load_language_codes() -> dict[str, str]:
    from babel.core import Locale, get_global

    names = {
        code: name
        for code, name in Locale("en").languages.items()
        if "_" not in code and code not in NON_LANGUAGE_CODES
    }
    aliases = {
        alias: replacement.partition("_")[0]
        for alias, replacement in get_global("language_aliases").items()
        if replacement.partition("_")[0] in names
    }
    by_name = {name.casefold(): code for code, name in names.items()}
    return by_name | LANGUAGE_ALIASES | aliases | {code: code for code in names}


@cache
def _load_native_language_names() -> dict[str, str]:
    from babel import Locale

    return {str(Locale(code).language_name).casefold(): code for code in LANGUAGES.split()}


@cache
def _load_country_codes() -> dict[str, str]:
    from babel.core import Locale, get_global

    names = {
        code: name
        for code, name in Locale("en").territories.items()
        if code.isalpha() and code not in NON_COUNTRY_CODES
    }
    aliases = {
        alias.casefold(): replacement[0]
        for alias, replacement in get_global("territory_aliases").items()
        if alias.isalpha() and replacement[0] in names
    }
    by_name = {name.casefold(): code for code, name in names.items()}
    return by_name | COUNTRY_ALIASES | aliases | {code.casefold(): code for code in names}
