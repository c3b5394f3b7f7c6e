"""Matching of index terms that are alternative spellings of a query word.

A spelling is the word as some language or script writes it (`respelling`), with one of that
language's case endings (`endings`). The decision depends on nothing else that is stored, so a
search and a watch always agree. The limits were set on the first third of the `mentions` set.
"""

import re
import sys
from functools import lru_cache

from newsprism.text.affixes import classify_korean_word, list_stems, normalise_letters
from newsprism.text.index_terms import Case, Term, fold_word, get_case
from newsprism.text.query import endings
from newsprism.text.query.respelling import (
    TARGETS,
    compute_respelling_costs,
    generate_prefixes,
    get_rules,
    is_inverted,
)
from newsprism.text.transliteration import (
    KEY_LENGTH,
    build_vocabulary_key,
    compute_phonetic_key,
    get_script,
    get_script_family,
    romanise,
)

MIN_WORD_LENGTH, MAX_WORD_LENGTH = 3, 24  # Other words have no alternative spellings.
MAX_SHORT_NAME_SOUNDS = 4  # A short name is respelt at a cost or inflected, but not both.
MIN_DISTINCTIVE_SOUNDS = 6  # Such a name also matches in lower case, as in "brexitu".
MAX_COST = 3

CASED_SCRIPTS = frozenset(["LATIN", "CYRILLIC", "GREEK", "ARMENIAN"])
AFFIXING_SCRIPTS = frozenset(["ARABIC", "HEBREW", "HANGUL"])
_SOUND = re.compile(r"[cksz]h|(.)\1?")


@lru_cache(maxsize=8192)
def compute_spelling_keys(word: str, in_phrase: bool) -> frozenset[str]:
    """Return the vocabulary keys under which spellings of `word` may be stored."""
    name, family = romanise(fold_word(word)), get_script_family(get_script(word))
    keys: set[str] = set()
    if family in AFFIXING_SCRIPTS:
        keys.add(build_vocabulary_key(family, compute_phonetic_key(name)))
    if not _has_respellings(word, in_phrase):
        return frozenset(keys)
    max_cost = _compute_cost_budget(name, in_phrase)
    for target, languages in TARGETS.items():
        # If nothing indicates a name, `is_spelling` accepts a respelling cost of at most 1.
        budget = max_cost if target in (*CASED_SCRIPTS, "HANGUL") else min(max_cost, 1)
        rule_sets = [get_rules(family, target, language) for language in languages]
        for stem, ending_keys in endings.compute_ending_keys(name, target).items():
            prefixes = {
                key
                for rules in rule_sets
                for key in generate_prefixes(stem, rules, budget, KEY_LENGTH, compute_phonetic_key)
            }
            keys.update(
                build_vocabulary_key(target, compute_phonetic_key(prefix + end))
                for prefix in prefixes
                for end in ending_keys
            )
    return frozenset(map(sys.intern, keys))


def is_spelling(word: str, in_phrase: bool, term: str) -> bool:
    """Return whether the index term `term` is a spelling of `word`.

    With `in_phrase` the match is looser, because the adjacent words must match too.
    """
    stems, family, language = _analyse_term(term)
    if family in AFFIXING_SCRIPTS and family == get_script(word):
        return normalise_letters(fold_word(word)) in map(normalise_letters, stems.values())
    # The first two letters rule out nine in ten candidates, at a fraction of the cost.
    prefixes = _compute_initial_letters(word, in_phrase, family, language)
    return any(
        latin.startswith(prefixes) and _is_spelling(word, in_phrase, term, latin) for latin in stems
    )


def _has_respellings(word: str, in_phrase: bool) -> bool:
    name = romanise(fold_word(word))
    min_length = 2 if in_phrase else MIN_WORD_LENGTH + _is_common_noun(word)
    return min_length <= len(name) <= MAX_WORD_LENGTH and not name.isdigit()


@lru_cache(maxsize=100_000)
def _analyse_term(term: str) -> tuple[dict[str, str], str, str]:
    """Return the stems of `term` by their romanisation, its script family and its language."""
    word, _, language, _ = Term.parse(term)
    stems = {romanise(stem): stem for stem in list_stems(word)}
    return stems, get_script_family(get_script(word)), language


@lru_cache(maxsize=100_000)
def _compute_initial_letters(
    word: str, in_phrase: bool, family: str, language: str
) -> tuple[str, ...]:
    name = romanise(fold_word(word))
    rules = get_rules(get_script_family(get_script(word)), family, language)
    prefixes = generate_prefixes(name, rules, _compute_cost_budget(name, in_phrase), 2)
    return tuple(prefixes)


@lru_cache(maxsize=100_000)
def _is_spelling(word: str, in_phrase: bool, term: str, latin: str) -> bool:
    """Return whether `latin`, a romanised stem of `term`, is a spelling of `word`."""
    stored, name = Term.parse(term), romanise(fold_word(word))
    source, target = get_script(word), get_script(stored.word)
    rules = get_rules(get_script_family(source), get_script_family(target), stored.language)
    budget = _compute_cost_budget(name, in_phrase)
    plural = _is_common_noun(word) and stored.case == Case.LOWER
    stems = endings.get_inflections(name, stored.language, plural)
    is_short = _count_sounds(name) <= MAX_SHORT_NAME_SOUNDS and not in_phrase
    is_ambiguous = is_short and len(compute_phonetic_key(name)) < MIN_WORD_LENGTH

    if get_case(word) == Case.UPPER and len(word) <= MIN_WORD_LENGTH:
        # An acronym changes only its script, or loses its accents.
        if stored.case != Case.UPPER or (source == target and stored.word != name):
            return False
        budget, stems = 0, {name: frozenset([""])}
    elif target == "HANGUL":  # The dictionary stands in for capitalisation.
        stem = _analyse_term(term)[0][latin]
        word_class = classify_korean_word(stem)
        if word_class == "proper noun" and len(stem) > 1:
            budget, is_short = min(budget, max(budget - 1, 1)), False
        elif word_class == "inflected" or len(stem) == 1 or is_ambiguous:
            return False
        else:
            budget = min(budget, int(word_class == "unknown"))
    elif target not in CASED_SCRIPTS:  # Case cannot distinguish names from common nouns.
        if source != target and is_ambiguous:
            # So few consonants match by chance, but the scripts of India write the vowels too.
            is_indic = get_script_family(target) == "INDIC"
            return is_indic and len(name) >= MAX_SHORT_NAME_SOUNDS and latin == name
        budget = int(budget > 1)
    elif stored.case in (Case.LOWER, Case.DOTTED):
        if plural and source == target:  # A common noun is inflected but never respelt.
            rules = {}
        elif _count_sounds(name) >= MIN_DISTINCTIVE_SOUNDS and name[-1] not in "aeiouy":
            budget, stems = 0, {name: stems[name]}
        else:
            return False
    elif is_inverted(get_script_family(source), get_script_family(target)):
        # Many spellings have the same transcription.
        budget = min(budget, 1)

    return any(
        latin[length:] in valid_endings
        and not (is_short and cost and (latin[length:] or stem != name))
        for stem, valid_endings in stems.items()
        for length, cost in compute_respelling_costs(stem, latin, rules, budget).items()
    )


def _compute_cost_budget(name: str, in_phrase: bool) -> int:
    """Return the maximum respelling cost, which grows with the length of `name`."""
    return min(max(_count_sounds(name) // 2 - 1 + in_phrase, 0), MAX_COST)


def _count_sounds(name: str) -> int:
    return len(_SOUND.findall(name))


def _is_common_noun(word: str) -> bool:
    return get_case(word) == Case.LOWER and get_script(word) in CASED_SCRIPTS
