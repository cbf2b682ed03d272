"""Sending requests: a thin layer over the builders and parsers.

The logic is written once, as coroutines. Blocking calls run them with a `Pace` whose
waits never suspend; see pace.py.
"""
