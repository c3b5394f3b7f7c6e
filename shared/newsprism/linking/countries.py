"""Countries, whose names in each language come from the Unicode CLDR and need no learning."""

from functools import lru_cache

from newsprism.text.places import get_locale
from newsprism.text.spelling_keys import normalize_spelling

COUNTRY_ID_PREFIX = "country-"

_NOT_COUNTRIES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}
_OTHER_SCRIPTS = {"zh": "zh_Hant", "sr": "sr_Latn"}
# The short forms and the abbreviations of Chinese and Korean headlines, which Babel lacks.
_SHORT_FORMS = {
    "AE": "uae",
    "CN": "中",
    "GB": "uk britain 英",
    "JP": "日",
    "KR": "한국 韓國 韓",
    "RU": "俄",
    "TR": "turkey",
    "TW": "臺灣 台",
    "US": "us usa 美 미",
}
_SHORT_NAMES = {name: code for code, names in _SHORT_FORMS.items() for name in names.split()}


def find_country_id(text: str, language: str | None) -> str | None:
    """Return the entity id of the country that `language` or English calls `text`."""
    key = normalize_spelling(text)
    code = _load_codes(language or "en").get(key) or _load_codes("en").get(key)
    return code and COUNTRY_ID_PREFIX + code


def is_country_id(id: str) -> bool:
    return id.startswith(COUNTRY_ID_PREFIX)


def get_country_name(id: str, language: str) -> str | None:
    """Return the name of the entity `id` in `language`, or None if it is not a country."""
    if not is_country_id(id):
        return None
    name = get_locale(language).territories.get(id.removeprefix(COUNTRY_ID_PREFIX))
    return name and _strip_qualifier(name)


@lru_cache(maxsize=128)
def _load_codes(language: str) -> dict[str, str]:
    return _SHORT_NAMES | {
        normalize_spelling(_strip_qualifier(name)): code
        for locale in (_OTHER_SCRIPTS.get(language, language), language)
        for code, name in get_locale(locale).territories.items()
        if code.isalpha() and code not in _NOT_COUNTRIES
    }


def _strip_qualifier(name: str) -> str:
    """Shorten a name such as "Myanmar (Burma)" or "Hong Kong SAR China"."""
    return name.partition(" (")[0].partition(" SAR ")[0]
