"""Writes the clients' models and methods from the daemon's OpenAPI document.

`document` reads it into the classes of `model`, and each `emit_LANGUAGE` turns those into files.
"""
