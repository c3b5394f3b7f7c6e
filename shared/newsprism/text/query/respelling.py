"""How languages and scripts respell a foreign name.

A rule such as `ph: f | p` says that "ph" may become "f" at no cost, or "p" at a cost of one: each
bar adds one. A letter may always stay as it is. Both sides are romanised as in
`text.transliteration`.

`_` is no letter at all, and `^` and `$` are the ends of the name. `c>` and `g>` are those letters
before e, i or y, where they are soft, and `u>` is the short "u" of a closed syllable.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

Rules = dict[str, dict[str, int]]  # The cost of each replacement, by pattern.

MAX_PATTERN_LENGTH = 5

_IN_CONTEXT = re.compile(r"[cg][eiy]|u[^aeiouy$][^aeiouy]")

# A name keeps its letters among the languages of Latin script, with or without their accents.
_ACCENTS = """
    s: S; c: C; z: Z; S: s sh; C: c ch; Z: z zh; ue: | u; oe: | o; ae: | a
"""
# A name from another script is written by each language's own conventions.
_CONVENTIONS = {
    "pl": "sh: sz; ch: cz; S: sz; C: cz; zh: Z; kh: ch; v: w; y: j i; ts: c; x: ks;"
    "g: | h; s: | sz; c: | cz; e: | ie",
    "cs sk sl hr bs sr lt et": """sh: S; ch: C; zh: Z; kh: ch h; y: j; ts: c; x: ks; j: | dZ;
        g: | h; i: | j y; e: | je; y$: yj ij i""",
    "de": "sh: sch; ch: tsch; zh: sch; kh: ch; v: w; y: j; z: | s; s: | ss; y$: yj ij i",
    "fr": "u: | ou; sh: ch; ch: tch; zh: j; n$: | ne; y: i; s: | ss; e: | ie",
    "es it pt ca ro": "y: i; kh: | j h k; sh: S | sc x; k: | c",
    "nl sv da no nb fi": "sh: sj S; ch: tsj tj tS; kh: ch h; y: j; u: | oe; y$: yj ij yi",
    "hu": "s: sz; sh: s; ch: cs; zh: zs; kh: h; y: j; t: | ty; y$: ij",
    "tr": "sh: S; ch: C; zh: j; kh: h; j: c; y$: iy i",
}
# These rules apply to every phonetic transcription.
_SOUNDS = """
    b: | v; ph: f; v: | f; w: v u; wh: u v; wa: | uo vo; wu: u; ^mc: mak; ^mcc: mak makk;
    c: k | ts C; c>: s ts | C; ch: C S H k; ck: k tsk; cz: C; ic$: iC; ace: eys; C: ts;
    g: | H; g>: dZ Z; dg: dZ; gh: g | _ f; gn: | n; gu: | g;
    geo: dZe dZ@ dZo; gia: dZa dZ@; gio: dZo; giu: dZu;
    h: H g | _; j: dZ Z y | H i _; kh: H | k; ^kn: | n; q: k; qu: kv ku k; rz: Z S;
    s: | z S; ss: s; sch: S | sk sH; sh: S; sz: S s; S: s;
    tch: C; tsch: C; th: t | s z d; ti: | tsi S; tz: ts;
    x: ks | kz gz s; z: ts | Z; ez$: es; zh: Z dZ; Z: z;

    a: @ | e ey ya; aa: | a; ae: | e; ai: ay ey e | ea; air: eyr er e@r ear; al: | ol o;
    au: o | av; ault$: o; aux$: o; aw: | o ou; ay: ey e ai ei; ay$: | i;
    e: @ ye | i yo; ea: i e | ia iy@; eau: o; ee: i; ei: ay ey ai | e i; eo: | o;
    eu: oy ey ev | e yo yu; ew: yu u; ey: i ei | e ay yay ya; en: | an; er: | yor;
    e$: _; es$: s z; ers$: | er; et$: | e; el$: | l; le$: l @l | el;
    i: y | ay ai iy; ia: iya ya; ie: i e ye; ier$: e ie ye; io: yo; ir: | er @r; igh: ay; i$: iy yy;
    o: @ | ou | a; oa: ou o; oe: e yo | o; oi: oy | ua; oo: u; ot$: | o; ou: u au | o a;
    ow: ou au o; oy: oi; u: yu | i; u>: a @; ue: u yu | @; ur: | er yor;
    y: i | ay ai; y$: iy yy i; ya: ia | aya aye ay@ aia; ye: e ie; yo: io; yu: iu; @: a o e u
"""
_SCRIPTS = {
    "GREEK": "b: mp; d: nt; g: gk; j: tz; ch: ts s; sh: s; h: C; w: gu; e: ai; i: ei oi; u: | iu",
    # Arabic and Hebrew leave out short vowels, and write long ones with three consonants.
    "ARABIC": """a: _; e: _ y; i: y ay | _; o: w | _; u: w | _; ^e: ay a; ^i: ay a; ^o: aw; ^u: aw;
        ee: y; ea: y; ie: y; oo: w; ou: w; ai: ay y; ei: ay y; a$: h; e$: | h;
        p: b; v: f w; g: j k q; ch: tS; k: | q; c: | q""",
    "HEBREW": """a: _; e: _; i: y | _; o: w; u: w; ^e: a; ^i: ay; ^o: aw; ^u: aw;
        ee: y; ea: y; ie: y; oo: w; ou: w; ai: y; ei: y; a$: h;
        f: p; p: f; b: v; v: w; k: q; c: q; ck: q; x: qs; j: g""",
    # The scripts of India do not write a short "a".
    "INDIC": """a: _; u>: _; e: | _; o: | _ a; i: ai ay;
        f: ph; z: j; g>: j; mp: np; n: m; d: | dh r; b: | v bh p""",
    # Japanese and Korean put a vowel after a consonant that has none.
    "KATAKANA": """l: r ru; r: ru | _; m: n mu; v: b bu; f: fu hu; b: bu; p: pu; k: ku; c: ku su;
        ck: ku; g: gu; g>: j; s: su zu S; sh: Syu; z: zu; t: to tsu | C; th: su; d: do; x: kusu;
        er: a; ar: a; or: o; i: ai""",
    # A stop that closes a syllable is romanised g, s or b, and an "l" between vowels is doubled.
    "HANGUL": """r: l leu | _; l: ll; le$: eul; stl: seul seull; ^nv: enb; ^mb: eumb; ^ng: eung;
        f: p peu | hw; ph: p peu; v: b beu; p: peu b; b: beu; t: teu | s; d: deu; ^t: | d;
        k: keu g; c: keu g; c>: seu; ck: keu g; q: keu g; qu: kw; nk: ngk ngkeu; g: geu; g>: j;
        s: seu | jeu | j; sh: si sy sw swi; sch: sy syu sw; ch: Ci keu | sy; th: teu seu | s;
        z: j jeu | C Ceu; x: gs gseu; ts: Ceu; tsu: sseu; er: eo; ar: a; or: o | eo; ir: eo ieo;
        ur: eo; ers$: eo eoseu; on$: eun eon; a: ae | ei eo; ai: ae; e: | i eo; i: ai; o: | eo;
        oh: o; u>: eo | a; ua: wa; ue: we; ui: wi; y: | ai; ace: eiseu; eu: oi; ^mc: maeg; h: | | _;
        oe: o; ^sie: ji""",
}
# Russian, Ukrainian and Bulgarian differ little in how they write one name.
_WITHIN_SCRIPT = "i: y; y: i; e: ye | ey a; ye: e; ey: | e; a: @ | e; o: @; @: a o e; H: g; g: | H"
_PHONETIC_LANGUAGES = frozenset(["az", "lv", "sq", "uz"])  # They respell even Latin names.

# For each script family, one language for each distinct rule set.
TARGETS = {family: [""] for family in ("CYRILLIC", *_SCRIPTS)}
TARGETS["LATIN"] = [codes[:2] for codes in ("en", "lv", *_CONVENTIONS)]


@cache
def get_rules(source: str, target: str, language: str) -> Rules:
    """Return the rules from the script family `source` to `target`, for text in `language`."""
    if source == target == "LATIN":
        if language in _PHONETIC_LANGUAGES:
            return _parse_rules(_SOUNDS, "y: j", sounds=True)
        tables = [rules for codes, rules in _CONVENTIONS.items() if language in codes.split()]
        return _parse_rules(_ACCENTS, *tables)
    if source == target:
        return _parse_rules(_WITHIN_SCRIPT if source == "CYRILLIC" else "")
    if is_inverted(source, target):
        return _invert_rules(get_rules(target, source, ""))
    return _parse_rules(_SOUNDS, _SCRIPTS.get(target, ""), sounds=True)


def is_inverted(source: str, target: str) -> bool:
    """Return whether `source` transcribes names of `target`, so that its rules run backwards."""
    return source != target and (target == "LATIN" or (target == "CYRILLIC" and source != "LATIN"))


def compute_respelling_costs(name: str, word: str, rules: Rules, budget: int) -> dict[int, int]:
    """Return the cost of respelling `name` as each prefix of `word`, keyed by prefix length.

    This is a weighted edit distance whose only edits are `rules`. Costs above `budget` are omitted.
    """
    name = f"^{name}$"
    table: list[dict[int, int]] = [{0: 0}, *({} for _ in name)]
    for start, costs in enumerate(table[:-1]):
        for end, replacement, step_cost in _list_steps(name, start, rules) if costs else ():
            for length, cost in costs.items():
                if cost + step_cost <= budget and word.startswith(replacement, length):
                    new_length = length + len(replacement)
                    table[end][new_length] = min(
                        cost + step_cost, table[end].get(new_length, budget)
                    )
    return table[-1]


def generate_prefixes(
    name: str, rules: Rules, budget: int, length: int, reduce: Callable[[str], str] = str
) -> set[str]:
    """Return the first `length` letters of each respelling of `name`, after applying `reduce`."""
    name = f"^{name}$"
    table: list[dict[str, int]] = [{"": 0}, *({} for _ in name)]
    complete_prefixes = set()
    for start, costs in enumerate(table[:-1]):
        steps = _list_steps(name, start, rules) if costs else ()
        reduced = {(end, reduce(letters), step_cost) for end, letters, step_cost in steps}
        for end, letters, step_cost in reduced:
            for prefix, cost in costs.items():
                if cost + step_cost > budget:
                    continue
                if len(extended := reduce(prefix + letters)) >= length:
                    complete_prefixes.add(extended[:length])
                else:
                    table[end][extended] = min(cost + step_cost, table[end].get(extended, budget))
    return complete_prefixes | table[-1].keys()


def _list_steps(name: str, start: int, rules: Rules) -> list[tuple[int, str, int]]:
    """Return the end index, replacement and cost of each rule that applies at `start`."""
    steps = [(start + 1, name[start].strip("^$"), 0)]
    ends = range(start + 1, min(start + MAX_PATTERN_LENGTH, len(name)) + 1)
    patterns = [(name[start:end], end) for end in ends]
    if _IN_CONTEXT.match(name, start):
        patterns.append((name[start] + ">", start + 1))
    for pattern, end in patterns:
        if replacements := rules.get(pattern):
            steps += [(end, replacement, cost) for replacement, cost in replacements.items()]
    return steps


def _parse_rules(*tables: str, sounds: bool = False) -> Rules:
    """Parse rule `tables`. With `sounds`, single and double consonants are interchangeable."""
    rules: Rules = defaultdict(dict)
    for line in filter(str.strip, ";".join(tables).split(";")):
        letters, replacements = map(str.strip, line.split(":"))
        for cost, alternatives in enumerate(replacements.split("|")):
            rules[letters] |= {text.strip("_"): cost for text in alternatives.split()}
    for letter in "bcdfgklmnprstvz" if sounds else ():
        rules[letter * 2] = rules[letter * 2] or {letter: 0} | rules[letter]
        rules[letter].setdefault(letter * 2, 1)
    return dict(rules)


def _invert_rules(rules: Rules) -> Rules:
    """Return the rules that map a respelling back to the name."""
    inverse: Rules = defaultdict(dict)
    for letters, replacements in rules.items():
        for replacement, cost in replacements.items():
            if pattern := "^" * letters.startswith("^") + replacement + "$" * letters.endswith("$"):
                inverse[pattern][letters.strip("^$>")] = cost
    # A silent letter leaves nothing to match, so it is offered after each written letter.
    silent_costs = {key: costs[""] for key, costs in rules.items() if "" in costs and len(key) == 1}
    for letter in "abdefghijklmnopqrstuvwyzSCZH@":
        for source, cost in ({letter: 0} | inverse[letter]).items():
            for silent_letter, step_cost in silent_costs.items():
                inverse[letter].setdefault(source + silent_letter, cost + step_cost)
    return dict(inverse)
