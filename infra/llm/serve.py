"""Runs transformers' command, whose server then refuses every request without the key in NURUK_SERVER_KEY."""

import hmac
import os
import runpy
from typing import Any

import uvicorn
from starlette.responses import PlainTextResponse

AUTHORIZATION = b"Bearer " + os.environ.pop("NURUK_SERVER_KEY").encode()


class GuardedConfig(uvicorn.Config):
    def __init__(self, app: Any, **options: Any) -> None:
        async def guarded(scope: Any, receive: Any, send: Any) -> None:
            given = dict(scope.get("headers", [])).get(b"authorization", b"")
            if scope["type"] == "lifespan" or hmac.compare_digest(given, AUTHORIZATION):
                await app(scope, receive, send)
            else:
                await PlainTextResponse("This server answers only the nuruk that started it.", 401)(
                    scope, receive, send
                )

        super().__init__(guarded, **options)


if __name__ == "__main__":
    vars(uvicorn)["Config"] = GuardedConfig
    runpy.run_module("transformers.cli.transformers", run_name="__main__", alter_sys=True)
