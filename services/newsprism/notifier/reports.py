"""The message of a scheduled client report."""

import logging

from newsprism.notifier.messages import Attachment, Message
from newsprism.rendering.client_report import documents
from newsprism.rendering.client_report.pdf import PdfUnavailableError
from newsprism.rendering.subject_parameters import build_digest_parameters
from newsprism.settings import Settings
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.reported_articles import Translate
from newsprism.usecases.reports.compilation import ReportRequest, compile_report

log = logging.getLogger(__name__)


def compose_report(
    reader: Reader,
    message_id: str,
    request: ReportRequest,
    translate: Translate | None,
    settings: Settings,
) -> Message:
    """Return a summary whose attachment is the PDF or, if that is unavailable, the HTML file."""
    report, zone = compile_report(reader, request, translate), request.zone

    def render_attachment(format: documents.Format) -> Attachment:
        name = documents.get_file_name(report, format, zone)
        content = documents.render_file(report, format, zone)
        return Attachment(name, documents.MEDIA_TYPES[format], content)

    def create_attachment() -> Attachment:
        try:
            return render_attachment("pdf")
        except PdfUnavailableError as error:
            log.warning("attaching the report as HTML", extra={"reason": str(error)})
            return render_attachment("html")

    parameters = build_digest_parameters(request.subjects)
    document = documents.build_message(report, zone, settings.console_url, parameters)
    fields = {"report": report, "html": render_attachment("html").content.decode()}
    return Message(message_id, "report", document, fields, create_attachment)
