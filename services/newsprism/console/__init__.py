"""The analyst's web page and HTTP API.

`server` runs the `application`, whose `pages` and `api` parse a request, call a use case and render
its result. `ingestion` labels files and feeds in the background.
"""
