"""Run one back end on two prompts, and print what the fake engine got and gave."""

import dataclasses
import importlib
import json
import signal
import sys

import fake
from wattmark_backend import Spec

spec = Spec(**json.loads(sys.argv[1]))
backend = importlib.import_module("wattmark_" + spec.engine).load(spec)
plain = backend.encode("ab", False)
outputs = backend.generate([plain, backend.encode("abc", True)])
fake.seen.update(
    version=backend.version,
    text=backend.decode(plain),
    outputs=[dataclasses.astuple(output)[:-1] for output in outputs],
    replies=[output.text for output in outputs],
)
fake.seen["stoppable"] = signal.getsignal(signal.SIGTERM) != signal.SIG_IGN
backend.close()
print(json.dumps(fake.seen, default=repr, separators=(",", ":"), sort_keys=True))
