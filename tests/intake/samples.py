"""Builders of small RSS feeds."""


def build_item(title, link="", **elements):
    elements = {"title": title, "link": link} | elements
    inner = "".join(f"<{name}>{text}</{name}>" for name, text in elements.items() if text)
    return f"<item>{inner}</item>"


def build_feed(*items, title="Valley Courier", site="https://valley.example"):
    channel = f"<title>{title}</title><link>{site}</link>{''.join(items)}"
    return f'<rss version="2.0"><channel>{channel}</channel></rss>'.encode()
