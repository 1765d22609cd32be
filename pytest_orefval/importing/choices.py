"""What the user asks of an import."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_orefval.importing.period import Period
from pytest_orefval.importing.values import Row


@dataclass(frozen=True)
class Choices:
    zone: str | None = None
    settings: Row = field(default_factory=dict)
    settings_file: Path | None = None
    """It may lie among the sources."""
    every_minutes: float = 60
    period: Period = field(default_factory=Period)
