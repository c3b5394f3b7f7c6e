import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.text.cleaning import clean_text, escape_text

FOOTER = "<footer><nav>Home</nav><footer>Legal</footer>All rights reserved</footer>"
PIECES = ["<", ">", "&", "amp;", "lt;", "#60;", "b", "<p>", "</p>", "<!--", "\n", " ", "é", "\0"]
PIECES += ["Ã", "©", "\xa0"]  # what double encoding is made of


@pytest.mark.parametrize(
    "text",
    [
        "Growth < 2%",
        "Growth <2% and inflation >3%",
        "If a<b and c>d",
        "Apple <AAPL.O> and <Coca-Cola Co> rise",
        "AT&T cuts R&D; see ?a=1&copy=2",
        "NESTLÉ’s profit in SÃO PAULO",
        "می\u200cخواهم 👩\u200d💻",
        "A heading\nIts paragraph.",
    ],
)
def test_plain_text_is_unchanged(text):
    assert clean_text(text, 100) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>One <b>bo</b>ld\nline</p><P>Two<br/>Three</P>", "One bold line\nTwo\nThree"),
        (f"<p>News</p>{FOOTER}<p>More</p>", "News\nMore"),
        ('News<div class="footer"><div>Legal</div>Jobs</div>', "News"),
        ('<body class="footer-fixed">News</body>', "News"),
        ("<style>p {x: y}</style><script async>if (a<b) f('</p>')</script>News", "News"),
        ('<!-- <p>draft</p> --><img alt="a > b" src=x><o:p>News</o:p>', "News"),
        ("<nav>A tag left open hides nothing", "A tag left open hides nothing"),
        ("Caf&eacute;&nbsp;&#8216;x&#x2019; &amp;quot;y&amp;quot; &lt;b&gt;", 'Café ‘x’ "y" <b>'),
        ("electâ€™s KÃ¶ln", "elect’s Köln"),
        ("Cafe\u0301 \x1b[31mred\x1b[0m\0\u202e \ud83d", "Café red \ufffd"),
        (
            "Wrapped by the\r\nwire to the\r\nU.S.\r\n    Next",
            "Wrapped by the wire to the U.S.\nNext",
        ),
    ],
)
def test_markup_and_encoding_errors_are_removed(text, expected):
    assert clean_text(text, 100) == expected


def test_length_limit_excludes_markup():
    assert (
        clean_text("<style>" + "x" * 500 + "</style>" + "word " * 900, 100)
        == ("word " * 20).strip()
    )


@pytest.mark.parametrize("piece", ["<", '<a "', '<a b="', "<!--", "<nav>", "&amp;", "<a", "\x1b["])
def test_large_malformed_markup_is_truncated(piece):
    assert len(clean_text(piece * (1_000_000 // len(piece)), 20_000)) <= 20_000


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text())
def test_escaped_text_round_trips(text):
    cleaned = clean_text(text, 200)
    assert clean_text(escape_text(cleaned), 200) == cleaned
