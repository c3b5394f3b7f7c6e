"""The options with which an uploaded file is read, and its preview."""

from dataclasses import replace

from msgspec import Struct

from newsprism.errors import InvalidInput, NewsprismError
from newsprism.intake.preview import FilePreview, preview_file
from newsprism.intake.reader import check_inputs
from newsprism.settings import Settings
from newsprism.settings.intake import DateOrder


class UploadOptions(Struct, frozen=True):
    """Overrides of the console's own `--field`, `--date-order` and `--encoding`."""

    field: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    encoding: str | None = None

    def override(self, settings: Settings) -> Settings:
        """Return `settings` with these options, or raise `InvalidInput`."""
        mapped = {mapping.partition("=")[0] for mapping in self.field}
        inherited = [item for item in settings.field if item.partition("=")[0] not in mapped]
        try:
            settings = replace(
                settings,
                field=(*inherited, *self.field),
                date_order=self.date_order or settings.date_order,
                encoding=self.encoding or settings.encoding,
            )
            check_inputs([], settings)
        except NewsprismError as error:
            raise InvalidInput(str(error)) from None
        return settings


DEFAULT_OPTIONS = UploadOptions()


def preview_upload(
    name: str, content: bytes, settings: Settings, options: UploadOptions = DEFAULT_OPTIONS
) -> FilePreview:
    """Return how the file `content` would be read, and store nothing."""
    return preview_file(name, content, options.override(settings))


def find_missing_choice(preview: FilePreview) -> str | None:
    """Describe the option that the user must set before the file can load, if there is one."""
    if preview.columns and preview.fields.keys().isdisjoint(("title", "body")):
        return "choose the column that holds the title or the body"
    if preview.ambiguous_date and not preview.date_order:
        return f"choose the date order: {preview.ambiguous_date} is valid in both orders"
    return None
