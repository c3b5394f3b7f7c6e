"""The host, registered domain and country of an article's URL."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

_HOST = re.compile(r"(?:\w+://(?:[^/?#@]*@)?)?([\w-]+(?:\.[\w-]+)+)\.?(?:[/?#:]|$)")
_URL_PREFIX = re.compile(r"^\w+://(?:www\.)?")
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|ocid|ref)=")

# These sites host many publishers, so they identify none.
_PLATFORMS = """aol apple bit example facebook feedburner flipboard google linkedin medium msn naver
reddit substack t twitter wordpress x yahoo youtube"""
PLATFORMS = frozenset(_PLATFORMS.split())

# These outlets publish under two domains.
_ALIASES = {
    "bbc.com": "bbc.co.uk",
    "dailymail.com": "dailymail.co.uk",
    "dw.de": "dw.com",
    "guardian.co.uk": "theguardian.com",
    "huffingtonpost.com": "huffpost.com",
    "thetimes.com": "thetimes.co.uk",
}

# These two-letter top-level domains belong to no country, or are mostly used generically.
_GENERIC_TLDS = "ac ai cc co eu fm gg io ly me sh su tk to tv ws"
_COUNTRIES_BY_TLD = {
    "uk": "GB",
    "gov": "US",
    "mil": "US",
    "edu": "US",
    "рф": "RU",
    "xn--p1ai": "RU",
}

# Large publishers whose domains do not indicate their country.
_SITES_BY_COUNTRY = {
    "AE": "gulfnews.com khaleejtimes.com thenationalnews.com",
    "AR": "clarin.com infobae.com",
    "AT": "diepresse.com",
    "BR": "globo.com",
    "CA": "nationalpost.com theglobeandmail.com thestar.com",
    "CN": "cgtn.com chinanews.com qq.com scmp.com sohu.com xinhuanet.com",
    "CO": "elespectador.com eltiempo.com",
    "DE": "dw.com faz.net handelsblatt.com",
    "ES": "efe.com elconfidencial.com elpais.com lavanguardia.com marca.com",
    "FR": "afp.com bfmtv.com euronews.com france24.com nouvelobs.com",
    "GB": "economist.com ft.com reuters.com sky.com theguardian.com",
    "IE": "irishexaminer.com irishtimes.com",
    "IL": "haaretz.com jpost.com timesofisrael.com",
    "IN": "hindustantimes.com indianexpress.com indiatimes.com livemint.com ndtv.com thehindu.com",
    "IT": "ilsole24ore.com",
    "JP": "asahi.com nikkei.com",
    "KR": "chosun.com koreaherald.com",
    "NG": "premiumtimesng.com punchng.com vanguardngr.com",
    "PK": "dawn.com",
    "QA": "aljazeera.com aljazeera.net",
    "RU": "rt.com tass.com",
    "SA": "alarabiya.net arabnews.com",
    "SG": "channelnewsasia.com straitstimes.com",
    "TH": "bangkokpost.com",
    "TR": "dailysabah.com hurriyetdailynews.com trtworld.com",
    "UA": "kyivindependent.com kyivpost.com",
    "US": "apnews.com arstechnica.com axios.com bloomberg.com businessinsider.com cbsnews.com "
    "chicagotribune.com cnbc.com cnet.com cnn.com forbes.com foxnews.com go.com huffpost.com "
    "latimes.com marketwatch.com nbcnews.com newsweek.com npr.org nypost.com nytimes.com "
    "politico.com techcrunch.com thehill.com theverge.com time.com usatoday.com variety.com "
    "washingtonpost.com wired.com wsj.com",
    "ZA": "news24.com",
}
_COUNTRIES_BY_SITE = {
    site: code for code, sites in _SITES_BY_COUNTRY.items() for site in sites.split()
}


def normalize_url(url: str) -> str:
    """Return `url` without its scheme, "www.", fragment, tracking parameters and final slash."""
    path, _, query = _URL_PREFIX.sub("", url).partition("#")[0].partition("?")
    parameters = [item for item in query.split("&") if item and not _TRACKING.match(item)]
    return path.rstrip("/") + "&".join(parameters)


def extract_host(url: str | None) -> str:
    """Return the host name of `url`, which may be a bare domain, or "" if it has none."""
    host = _HOST.match(url or "")
    return host[1].lower() if host else ""


def extract_site(url: str | None) -> str:
    """Return the registered domain of `url`, such as "bbc.co.uk", or "" for a platform."""
    return _get_registered_domain(extract_host(url))


def infer_country(url: str | None) -> str | None:
    """Return the ISO 3166-1 alpha-2 code that the domain of `url` indicates, if any."""
    site = extract_site(url)
    suffix, tld = site.partition(".")[2], site.rpartition(".")[2]
    if country := _COUNTRIES_BY_SITE.get(site) or _COUNTRIES_BY_TLD.get(tld):
        return country
    # A generic TLD still indicates its country under a second-level suffix such as "com.co".
    if len(tld) == 2 and tld.isascii() and suffix not in _GENERIC_TLDS.split():
        is_hosted = suffix != tld and _load_public_suffixes(only_icann=True).is_private(suffix)
        return None if is_hosted else tld.upper()
    return None


@lru_cache(maxsize=16_384)
def _get_registered_domain(host: str) -> str:
    is_name = host and not host[-1].isdigit()
    site = _load_public_suffixes().privatesuffix(host) if is_name else None
    return "" if not site or site.partition(".")[0] in PLATFORMS else _ALIASES.get(site, site)


@cache
def _load_public_suffixes(only_icann: bool = False) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann)
