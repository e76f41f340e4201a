"""Who is asking. To use your own sign-in, replace `current_user`."""

import ipaddress
import os
import time

import jwt
from fastapi import HTTPException, Request

DEVELOPMENT_SECRET = "public, so anyone can sign a token with it"


def secret() -> str:
    chosen = os.environ.get("ASSISTANT_SECRET") or DEVELOPMENT_SECRET
    if len(chosen) < 32:
        raise ValueError("ASSISTANT_SECRET is too short: give it 32 random characters or more.")
    return chosen


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def in_development(request: Request) -> bool:
    """Whether the secret is the public one, which serves nobody but this machine."""
    if secret() != DEVELOPMENT_SECRET:
        return False
    # The name counts too: any web site can point a name of its own at 127.0.0.1.
    if not (
        request.client and is_loopback(request.client.host) and is_loopback(request.url.hostname)
    ):
        raise HTTPException(
            403, "The development secret serves localhost only: set ASSISTANT_SECRET."
        )
    return True


def make_token(user_id: str, seconds: int = 24 * 3600) -> str:
    return jwt.encode({"sub": user_id, "exp": int(time.time()) + seconds}, secret(), "HS256")


async def current_user(request: Request) -> str:
    """The user's id, from a verified token. No route takes it from anywhere else."""
    in_development(request)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    try:
        claims = jwt.decode(token, secret(), ["HS256"], options={"require": ["sub", "exp"]})
    except jwt.InvalidTokenError:
        claims = {}
    if scheme.lower() != "bearer" or not claims.get("sub"):
        advice = "Sign in: the token is missing, expired or not signed by this service."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    return str(claims["sub"])
