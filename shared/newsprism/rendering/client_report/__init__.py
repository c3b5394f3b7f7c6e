"""The client report as HTML, as PDF and as a message."""
