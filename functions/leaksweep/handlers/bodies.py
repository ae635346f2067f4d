"""The shapes of requests. An unknown field is refused, since it may be a misspelt `ttl`."""

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Ending(Body):
    on_expiry: str | None = Field(default=None, description="terminate or stop.")
    keep_stopped: str | None = Field(default=None, description="A duration, or forever.")
    idle: str | None = Field(default=None, description="Stop it once idle this long, or off.")


class Cluster(Ending):
    name: str
    token: str = Field(
        description="Random, and made by the caller. A replay gives the same intent."
    )
    regions: list[str] = Field(default=[], description="All that are watched, if empty.")
    ttl: str | None = Field(default=None, description="A duration with its unit, such as 8h.")
    forever: bool = False
    nodes: int | None = None
    contact: str = ""
    delete: list[str] = Field(default=[], description="volumes, addresses or both.")


class Open(Cluster):
    reuse: bool = False
    lease: str | None = Field(default=None, description="Its own lease, in place of the stack's.")


class Adopt(Cluster):
    instances: list[str]
    account: str | None = None
    dry_run: bool = False
    with_group: bool = Field(
        default=False, description="Also take their groups or fleets, and all instances of those."
    )
    planned: list[str] | None = Field(
        default=None,
        description="With with_group: the ids that a dry run showed, apart from those in "
        "instances. The request is refused if it would take anything else.",
    )


class Progress(Body):
    token: str
    instances: list[str] = []


class Fail(Progress):
    error: str = ""


class Exit(Fail):
    failed: bool = False
    failover: bool = Field(
        default=False, description="It failed, and is to be launched elsewhere once its gate opens."
    )


class Down(Body):
    reason: str = ""
    unless_held: bool = False


class Extend(Body):
    duration: str
    token: str = Field(description="Random for each extension, so that a replay adds nothing.")


class Hold(Body):
    duration: str | None = Field(default=None, description="Until it is released, if left out.")
    reason: str = ""


class Lifetime(Ending):
    token: str = Field(description="Random for each change, so that a replay changes nothing.")
    ttl: str | None = Field(default=None, description="It counts from now.")
    forever: bool = False
