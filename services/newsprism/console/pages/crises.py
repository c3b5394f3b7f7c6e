"""The detected crises, and the switch of each watch's crisis alert."""

from fastapi import APIRouter, Request, Response

from newsprism.console.pages.responses import Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.rendering.alerts.crises import describe_crisis
from newsprism.usecases import crises
from newsprism.usecases.destinations import get_delivery_status

router = APIRouter()


@router.get("/crises")
@requires("view")
def render_crises(request: Request, backend: Backend) -> Response:
    with backend.read() as reader:
        return render_page(
            request,
            reader,
            "crises.html",
            crises=crises.list_crises(reader),
            alerts=crises.list_crisis_alerts(reader),
            delivery=get_delivery_status(reader),
            describe_crisis=describe_crisis,
        )


@router.post("/crisis-alerts")
@requires("edit")
def enable_crisis_alert(backend: Backend, watch: Text = "", destination: Text = "") -> Response:
    crises.enable_crisis_alert(backend.database, watch, destination)
    return redirect("/crises", done="saved")


@router.post("/crisis-alerts/{id}/remove")
@requires("edit")
def disable_crisis_alert(backend: Backend, id: str) -> Response:
    crises.disable_crisis_alert(backend.database, id)
    return redirect("/crises", done="removed")
