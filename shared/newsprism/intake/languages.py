"""The language that a record declares, which some providers give as a country code."""

import regex

from newsprism.text.language import detect_language
from newsprism.text.locales import parse_language_code

# NewsCatcher writes `cn` and `tw` for Chinese. Some of these are also ISO 639 codes: `tw` is Twi,
# `kr` Kanuri, `se` Northern Sami, `br` Breton and `ee` Ewe.
_LANGUAGES_BY_COUNTRY = {
    "br": "pt", "cn": "zh", "cz": "cs", "dk": "da", "ee": "et", "gr": "el", "hk": "zh", "jp": "ja",
    "kr": "ko", "se": "sv", "tw": "zh", "ua": "uk", "vn": "vi",
}  # fmt: skip
_SCRIPTS = {"zh": regex.compile(r"\p{Han}"), "ko": regex.compile(r"\p{Hangul}")}


def parse_declared_language(name: str, text: str) -> str | None:
    """Return the ISO 639 code for `name`. `text` decides if `name` is also a country code."""
    code = parse_language_code(name)
    if not (alternative := _LANGUAGES_BY_COUNTRY.get(name.strip().lower())):
        return code
    if script := _SCRIPTS.get(alternative):
        is_confirmed = script.search(text) is not None
    else:
        is_confirmed = detect_language(text) == alternative
    return alternative if is_confirmed else code
