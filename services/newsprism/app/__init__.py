"""The command line, the Python API, and the wiring of stages into a product."""
