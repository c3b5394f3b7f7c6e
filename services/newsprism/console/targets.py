"""Adaptation of a rendered page's links and forms to the actor, so that no template repeats it.

Templates escape all text, so these patterns match only their own markup. Hiding a control is a
convenience: each route checks its permission regardless.
"""

import re
from collections.abc import Sequence
from html import escape
from urllib.parse import quote, unquote

from fastapi.routing import APIRoute

from newsprism.console.permissions import is_permitted
from newsprism.core.access import Actor

_FORM = re.compile(r"(?P<tag><form\b[^>]*>).*?</form>", re.DOTALL)
_ACTION_PATH = re.compile(r'\saction="(/[^"?#]*)')
_LINK = re.compile(r'(?P<start><a\b[^>]*?)\shref="(?P<path>/[^"?#]*)[^"]*"')
_TARGET = re.compile(r'(<(?:a|form|button)\b[^>]*?\s(?:href|action|formaction)=")(/[^"#]*)')


def remove_forbidden_targets(html: str, routes: Sequence[APIRoute], actor: Actor) -> str:
    """Delete each form that `actor` cannot submit, and the `href` of each such link."""
    forbidden = [route for route in routes if not is_permitted(actor, route.endpoint)]

    def is_forbidden(method: str, path: str) -> bool:
        route = _find_route(forbidden, method, path)
        return route is not None and route is _find_route(routes, method, path)

    def filter_form(form: re.Match[str]) -> str:
        action = _ACTION_PATH.search(form["tag"])
        return "" if action and is_forbidden(_get_method(form), action[1]) else form[0]

    def filter_link(link: re.Match[str]) -> str:
        return link["start"] if is_forbidden("GET", link["path"]) else link[0]

    return _LINK.sub(filter_link, _FORM.sub(filter_form, html)) if forbidden else html


def pin_project(html: str, project: str) -> str:
    """Add `project` to each link and form, so that a switch in another tab does not affect them."""
    field = f'<input type="hidden" name="project" value="{escape(project)}">'

    def pin_target(target: re.Match[str]) -> str:
        if re.search(r"[?&;]project=", target[2]):
            return target[0]
        return f"{target[0]}{'&amp;' if '?' in target[2] else '?'}project={quote(project)}"

    def pin_fields(form: re.Match[str]) -> str:  # A GET form replaces the query of its action.
        is_pinned = _get_method(form) == "POST" or 'name="project"' in form[0]
        return form[0] if is_pinned else form[0].replace("</form>", f"{field}</form>")

    return _TARGET.sub(pin_target, _FORM.sub(pin_fields, html))


def _get_method(form: re.Match[str]) -> str:
    return "POST" if 'method="post"' in form["tag"] else "GET"


def _find_route(routes: Sequence[APIRoute], method: str, path: str) -> APIRoute | None:
    path = unquote(path)
    candidates = (route for route in routes if method in (route.methods or ()))
    return next((route for route in candidates if route.path_regex.match(path)), None)
