"""Stop word lists by language."""

from functools import lru_cache

MIN_FULL_LIST_SIZE = 100  # A shorter list misses many of its language's function words.

# Standard English lists include content words such as "fire", "bill" and "world", and omit headline
# filler such as "says" and "video".
_ENGLISH = """
a about above across after again against ahead all almost along already also am amid among an and
another any are aren around as at away back be because become becomes been before behind being
below between both but by can cannot could couldn did didn do does doesn doing don done down during
each else even ever every few for from get gets getting give gives go goes going got had has hasn
have having he her here hers him his how however i if in inside into is isn it its itself just
last latest least less let like likely ll made make makes making many may me might more most much
must my near need needs new next no nor not now of off on once one only onto or other our out over
own per put puts re really same see sees set sets she should since so some soon still such take
takes than that the their them then there these they things this those though three through to too
toward towards two under until up upon ve very via vs want wants was wasn way we well were what
when where whether which while who whom whose why will with within without would yet you your
according announce announced announces breaking exclusive live news photo photos report reported
reportedly reports reveal revealed reveals said say saying says tell tells told update updated
updates confirm confirmed confirms unveil unveiled unveils week weekend top best monday tuesday
wednesday thursday friday saturday sunday video videos watch today tomorrow tonight yesterday
"""

# These model-written lists supplement stopwordsiso where it has few words or none. Languages that
# the detector confuses share a list.
_ADDITIONS = {
    "am ti": """
        እና ላይ ውስጥ ወደ ጋር ነው ናቸው ነበር ግን ወይም ይህ ያ እንደ ስለ በኋላ በፊት ምን ማን ለምን እንዴት አንድ ሁለት ሁሉ ብቻ
        ደግሞ ጊዜ ያለው ያሉ ሲሆን መሆኑን አለ አሉ ተባለ ነገር በላይ እስከ ድረስ ምንድን ዛሬ አዲስ ኣብ ናብ ካብ ምስ ናይ እቲ እታ
        እቶም እዚ ነቲ እዩ እያ እዮም ከም ድማ ግና ብዛዕባ ድሕሪ ቅድሚ ልዕሊ ሓደ ዘሎ ዘለዉ ኣሎ እንታይ ከመይ ክሳብ ኢሉ ኣብቲ""",
    "ha": """
        abin abu akan ake aka an bayan bisa daga daya game har ke kan kai kamar kafin ki ku masu me
        mu ne nan sabon saboda shin suke sun tare tsakanin wa wanda wadanda waɗanda wasu yadda yanzu
        yau yayin zai zuwa cewa domin fi sa ci yin iya""",
    "ig": "a ahụ bụ dị e ebe ga gị gịnị ha ihe ka ma maka mgbe n na ndị nke nwere o onye si ya ọ",
    "ln": """
        azali ba bango bazali biso boye ete ezali kasi kati ko lisusu mingi moko mpe mpo na ndenge
        nde nini nsima nyonso o oyo pe po soki te to wa wana ya ye yango""",
    "om": """
        akka akkamitti amma ammoo booda dura erga fi garuu gara haa hanga hin irra irraa irratti isa
        isaa isaan isaanii ishee itti jedhan jedhe jira jiru kan kana keessa keessaa keessatti kun
        kuni lama maal maali maaliif malee moo ni ol osoo sana ta'e ta'uu ture tokko waan wal waliin
        yeroo yoo""",
    "pcm": f"""{_ENGLISH}
        afta am anoda becos bin dat de dem dey di dia dis e fit im kontri na oda pipo sabi sey tok
        una wan wetin wey wia wit""",
    "rn rw": """
        aho ari ariko ati ba bwa ca cane cya cyane gute hari i iki iyo ka ko ku kubera kuko kuri
        kuva kwa mbere mu muri na ndetse ngo ni no nta nyuma rya ubu uko uwo uyu wa we ya yo za""",
    "so": "ah ayaa ay ee iyo ka ku la loo ma maxay oo sida soo u uu waa waxa waxaa wuxuu",
    "uk": """
        а або без буде бути було вже від для до же за зі із й коли може на не ні по після при про
        проти свій та також те той у через ще що щодо як який яка які і""",
    "xh zu": """
        abantu emva futhi kodwa kunye kwaye kuba lo le na ngaphandle ngemuva ngoba ngoku nje okanye
        ukuba ukuthi uma uthe uthi wathi xa""",
}


@lru_cache(maxsize=512)
def get_stop_words(language: str | None) -> frozenset[str]:
    """Return the lower-case stop words of `language`. None means English."""
    if language in ("en", None):
        return frozenset(_ENGLISH.split())
    added = (words for codes, words in _ADDITIONS.items() if language in codes.split())
    return _load_published_list(language).union(*map(str.split, added))


@lru_cache(maxsize=512)
def is_well_resourced(language: str | None) -> bool:
    """Return whether `language` has a full published stop word list.

    This is also a proxy for encoder quality, which is low in languages without one.
    """
    return language in ("en", None) or len(_load_published_list(language)) >= MIN_FULL_LIST_SIZE


def _load_published_list(language: str | None) -> frozenset[str]:
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(language or ""))
