"""Answers the runner's requests: one JSON value a line, on descriptor 3. The standard library is all there is."""

import base64
import json
import os
import signal
import sys
import traceback

OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))


def serve(handle):
    os.set_inheritable(3, False)
    requests, replies = open(3, "rb", closefd=False), open(3, "wb", closefd=False)
    # An interrupt is for the code that a request runs, and must not end the worker between requests.
    signal.signal(signal.SIGINT, lambda *_: None)
    for line in requests:
        try:
            reply = json.dumps({"value": interruptibly(handle, json.loads(line))}, default=to_json, allow_nan=False)
        except BaseException as error:
            reply = json.dumps({"error": report(error)})
        sys.__stdout__.flush()
        sys.__stderr__.flush()
        replies.write(reply.encode() + b"\n")
        replies.flush()


def interruptibly(handle, request):
    ignore = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return handle(request)
    finally:
        signal.signal(signal.SIGINT, ignore)


def to_json(value):
    return base64.b64encode(value).decode() if isinstance(value, (bytes, bytearray)) else str(value)


def report(error):
    """Prints the frames of the user's code, and returns the error itself."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(OWN_FOLDER)]
    if frames:
        print("Traceback (most recent call last):\n" + "".join(traceback.format_list(frames)), end="", file=sys.__stderr__)
    return "".join(traceback.format_exception_only(type(error), error)).strip()
