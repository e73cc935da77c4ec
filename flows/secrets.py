"""Passwords that are kept in Prefect."""

from prefect.blocks.system import Secret

from cad_tasks.core.errors import CadriskError


def read_secret(name: str) -> str:
    try:
        secret = Secret.load(name)
    except ValueError:
        raise CadriskError(f"Prefect has no Secret block `{name}`.") from None
    assert isinstance(secret, Secret)
    return str(secret.get())
